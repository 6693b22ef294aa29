// `agtsbx mcp`, as the official SDK's client sees it.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { ErrorCode } from '@modelcontextprotocol/sdk/types.js';

import { binary, eventually, makeSite } from './support.mjs';

async function connect(t, ...options) {
  const site = await makeSite(t);
  const client = new Client({ name: 'agtsbx-tests', version: '1' });
  const protocolErrors = [];
  client.onerror = (error) => protocolErrors.push(error);
  site.onEnd(() => client.close());
  await client.connect(
    new StdioClientTransport({ command: binary, args: ['mcp', ...options], cwd: site.cwd, env: site.env }));
  // Once it has the list, the client checks each result against its tool's outputSchema.
  const { tools } = await client.listTools();
  const call = (name, input, control) => client.callTool({ name, arguments: input }, undefined, control);
  return { site, client, tools, call, protocolErrors };
}

function textOf(result) {
  assert.deepEqual(result.content.map((part) => part.type), ['text']);
  return result.content[0].text;
}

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
