// `agtsbx mcp --keep`, as the official SDK's client sees it. tests/cli/mcp_live.bats has each tool's details.

import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { test } from 'node:test';

import { connect, textOf } from './mcp-support.mjs';
import { eventually } from './support.mjs';

const ONE_PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg==';

test('it lists eight tools, and marks those that only read', async (t) => {
  const { tools } = await connect(t, '--keep');
  assert.deepEqual(tools.map((tool) => tool.name), ['run_command', 'run_code', 'read_command', 'kill_command',
    'read_file', 'write_file', 'edit_file', 'list_files']);
  assert.deepEqual(tools.filter((tool) => tool.annotations?.readOnlyHint).map((tool) => tool.name),
    ['read_command', 'read_file', 'list_files']);
});

test('a model starts a server, edits its page and fetches it', async (t) => {
  const { call, protocolErrors } = await connect(t, '--keep', '-r', 'low');
  await call('write_file', { path: 'site/page', content: 'old\n' });
  await call('run_command', { command: 'cd site' });
  const started = await call('run_command',
    { command: 'python3 -u -m http.server 8123 --bind 127.0.0.1', background: true, wait: 0 });
  const handle = textOf(started).split(' ').at(-1);
  await call('edit_file', { path: 'site/page', old_text: 'old', new_text: 'new' });
  const code = 'import urllib.request\nurllib.request.urlopen("http://127.0.0.1:8123/page").read()';
  await eventually('it serves', async () => textOf(await call('run_code', { language: 'python', code })) === "b'new\\n'\n");
  await eventually('it has logged', async () => textOf(await call('read_command', { handle })).includes('GET /page'));
  await call('kill_command', { handle });
  assert.match(textOf(await call('run_code', { language: 'python', code })), /Connection refused/);
  assert.deepEqual(protocolErrors, []);
});

test('a picture in a file comes back as image content', async (t) => {
  const { site, call } = await connect(t, '--keep');
  await writeFile(join(site.cwd, 'dot.png'), Buffer.from(ONE_PIXEL, 'base64'));
  assert.deepEqual(await call('read_file', { path: 'dot.png' }),
    { content: [{ type: 'image', data: ONE_PIXEL, mimeType: 'image/png' }] });
});

test('a picture that Python gives comes back beside the text', async (t) => {
  const { call } = await connect(t, '--keep');
  const code = `import base64
class Dot:
    def __repr__(self): return "a dot"
    def _repr_png_(self): return base64.b64decode("${ONE_PIXEL}")
Dot()`;
  assert.deepEqual((await call('run_code', { language: 'python', code })).content,
    [{ type: 'text', text: 'a dot\n' }, { type: 'image', data: ONE_PIXEL, mimeType: 'image/png' }]);
});

test('a long output keeps its real end', async (t) => {
  const { call } = await connect(t, '--keep');
  const text = textOf(await call('run_command', { command: 'seq 1000000' }));
  assert.match(text, /^1\n2\n[^]*\[6856896 bytes are left out\.\][^]*\n1000000\n$/);
});

test("progress has the command's last line, and cancellation ends that command only", async (t) => {
  const { site, call, protocolErrors } = await connect(t, '--keep', '-r', 'low');
  await call('run_command', { command: 'echo kept >/tmp/f' });
  const control = new AbortController();
  const onprogress = (report) => report.message === 'step two' && control.abort('not needed');
  await assert.rejects(
    call('run_command', { command: 'echo step one; echo step two; sleep 20; touch late' }, { signal: control.signal, onprogress }),
    /not needed/);
  assert.match(textOf(await call('run_command', { command: 'cat /tmp/f' })), /^kept$/m);
  assert.ok(!existsSync(join(site.cwd, 'late')));
  assert.deepEqual(protocolErrors, []);
});
