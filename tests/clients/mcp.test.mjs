// `agtsbx mcp`, as the official SDK's client sees it.

import assert from 'node:assert/strict';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { test } from 'node:test';

import { Client as StatelessClient } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { ErrorCode } from '@modelcontextprotocol/sdk/types.js';

import { connect, textOf } from './mcp-support.mjs';
import { binary, eventually, makeSite } from './support.mjs';

test('it lists its two tools, with their schemas', async (t) => {
  const { client, tools } = await connect(t);
  assert.equal(client.getServerVersion().name, 'agtsbx');
  assert.deepEqual(tools.map((tool) => [tool.name, tool.inputSchema.required]),
    [['run_command', ['command']], ['run_code', ['language', 'code']]]);
  assert.ok(tools[1].inputSchema.properties.language.enum.includes('python'));
  for (const tool of tools) {
    assert.deepEqual(tool.outputSchema.required, ['stdout', 'stderr', 'exit_code', 'outcome', 'denials']);
  }
});

test('run_command takes input and files, and answers in text and in structure', async (t) => {
  const { call } = await connect(t);
  const result = await call('run_command', { command: 'cat - b.txt', stdin: 'one\n', files: { 'b.txt': 'two\n' } });
  assert.equal(textOf(result), 'one\ntwo\n');
  assert.equal(result.isError, false);
  const { stdout, stderr, exit_code, outcome, denials } = result.structuredContent;
  assert.deepEqual({ stdout, stderr, exit_code, outcome, denials },
    { stdout: 'one\ntwo\n', stderr: '', exit_code: 0, outcome: 'exited', denials: [] });
});

test('run_code runs a program', async (t) => {
  const { call } = await connect(t);
  const result = await call('run_code', { language: 'python', code: 'print(sum(range(10)))' });
  assert.equal(textOf(result), '45\n');
  assert.equal(result.structuredContent.exit_code, 0);
});

test('a command that fails is an error, with its status and standard error', async (t) => {
  const { call } = await connect(t);
  const result = await call('run_command', { command: 'echo broken >&2; exit 3' });
  assert.equal(result.isError, true);
  assert.equal(textOf(result), 'Standard error:\nbroken\n\nExit status: 3');
  assert.equal(result.structuredContent.exit_code, 3);
});

test('a denial tells the model what, by which rule, and what to do', async (t) => {
  const { call } = await connect(t);
  const result = await call('run_command', { command: 'az login' });
  assert.equal(result.isError, true);
  const advice = "The sandbox's policy denied `az login` (commands.deny: az). A retry will be denied too. "
    + 'Do without that program, or ask the user to allow it with --allow-command az.';
  assert.ok(textOf(result).includes(advice), textOf(result));
  assert.deepEqual(result.structuredContent.advice, [advice]);
  assert.deepEqual(result.structuredContent.denials, [{
    kind: 'command', subject: 'az', argv: ['az', 'login'], count: 1, rule: 'commands.deny: az',
    hint: '--allow-command az', access: null,
  }]);
});

test("a bad argument is the tool's answer, and an unknown tool the protocol's", async (t) => {
  const { call } = await connect(t);
  for (const [name, input, complaint] of [
    ['run_command', {}, /command is missing/],
    ['run_command', { command: 7 }, /command/],
    ['run_command', { command: 'true', risk_level: 'low' }, /risk_level/],
    ['run_code', { language: 'cobol', code: 'STOP RUN.' }, /cobol/],
  ]) {
    const result = await call(name, input);
    assert.equal(result.isError, true);
    assert.match(textOf(result), complaint);
    assert.equal(result.structuredContent, undefined);
  }
  await assert.rejects(call('run_anything', {}), { code: ErrorCode.InvalidParams });
});

test('a timeout above the ceiling is refused, and one below it holds', async (t) => {
  const { call } = await connect(t, '--timeout', '60');
  const refused = await call('run_command', { command: 'echo ran', timeout: 61 });
  assert.equal(refused.isError, true);
  assert.match(textOf(refused), /61s is refused: the most is 1m\. Only the user can change its options/);
  assert.equal(refused.structuredContent.outcome, 'refused');
  assert.equal(refused.structuredContent.stdout, '');

  const cutShort = await call('run_command', { command: 'sleep 30', timeout: 0.2 });
  assert.equal(cutShort.structuredContent.outcome, 'timeout');
  assert.equal(cutShort.structuredContent.exit_code, 124);
});

test('cancellation kills that run, and no other', async (t) => {
  const { site, call, protocolErrors } = await connect(t, '--timeout', '10m');
  const running = async () => (await site.json('ps')).filter((run) => run.state === 'running');
  const [first, second] = ['sleep 601', 'sleep 602'].map((command) => {
    const control = new AbortController();
    const ended = assert.rejects(call('run_command', { command }, { signal: control.signal }), /not needed/);
    return () => {
      control.abort('not needed');
      return ended;
    };
  });
  await eventually('both run', async () => (await running()).length === 2);

  await first();
  await eventually('one is gone', async () => (await site.json('ps')).length === 1);
  assert.match((await running())[0].command, /sleep 602/);
  await second();
  await eventually('both are gone', async () => (await site.json('ps')).length === 0);

  assert.equal(textOf(await call('run_command', { command: 'echo still here' })), 'still here\n');
  assert.deepEqual(protocolErrors, [], 'a cancelled call gets no answer');
});

test('output that would be 12 MiB of JSON is cut to what the client takes, and says so', async (t) => {
  const { call, protocolErrors } = await connect(t);
  const result = await call('run_command', { command: 'head -c 1048576 /dev/zero; head -c 1048576 /dev/zero >&2' });
  const { stdout, stderr, stdout_truncated, stderr_truncated, advice } = result.structuredContent;
  assert.ok(JSON.stringify(result).length < 8 << 20);
  assert.deepEqual([stdout_truncated, stderr_truncated], [stdout.length < 1 << 20, stderr.length < 1 << 20]);
  assert.match(advice[0], /larger than 8 MiB, so the end of std/);
  assert.deepEqual(protocolErrors, []);
});

test('a call that takes a while sends progress', async (t) => {
  const { site, call, protocolErrors } = await connect(t, '-r', 'low');
  const reports = [];
  const result = call('run_command', { command: 'until [ -e go ]; do sleep 0.05; done; echo done' },
    { onprogress: (report) => reports.push(report) });
  await eventually('there is progress', () => reports.some((report) => report.message === 'running'));
  await writeFile(join(site.cwd, 'go'), '');
  assert.equal(textOf(await result), 'done\n');
  assert.equal(reports[0].progress, 1);
  assert.deepEqual(protocolErrors, []);
});

test('a client that speaks only revision 2026-07-28 lists and calls the tools', async (t) => {
  const site = await makeSite(t);
  const client = new StatelessClient({ name: 'agtsbx-tests', version: '1' },
    { versionNegotiation: { mode: { pin: '2026-07-28' } } });
  site.onEnd(() => client.close());
  await client.connect(new StdioClientTransport({ command: binary, args: ['mcp'], cwd: site.cwd, env: site.env }));
  assert.equal(client.getServerVersion().name, 'agtsbx');
  assert.deepEqual((await client.listTools()).tools.map((tool) => tool.name), ['run_command', 'run_code']);
  const result = await client.callTool({ name: 'run_command', arguments: { command: 'echo hi' } });
  assert.equal(textOf(result), 'hi\n');
  assert.equal(result.structuredContent.stdout, 'hi\n');
});
