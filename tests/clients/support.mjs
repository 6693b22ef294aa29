// What both clients' tests need: the binary, and folders of its own for each test.

import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { promisify } from 'node:util';

assert.ok(process.env.AGTSBX_TEST_BINARY, 'set AGTSBX_TEST_BINARY to the agtsbx that is to be tested');
export const binary = resolve(process.env.AGTSBX_TEST_BINARY);

/** Only a failing test waits this long. */
export const PATIENCE_MS = 30_000;

/** Asks until the answer is truthy, and returns it. */
export async function eventually(what, ask) {
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    const answer = await ask();
    if (answer) return answer;
    assert.ok(Date.now() < deadline, `gave up waiting until ${what}`);
    await pause(50);
  }
}

/** A workspace, with state, logs and configuration outside it. All go when the test ends. */
export async function makeSite(test, configuration = {}) {
  const root = await mkdtemp(join(tmpdir(), 'agtsbx-clients-'));
  const cleanups = [() => rm(root, { recursive: true, force: true })];
  test.after(async () => {
    for (const cleanup of cleanups) await cleanup();
  });
  const cwd = join(root, 'workspace');
  const env = {
    PATH: '/usr/local/bin:/usr/bin:/bin', // The caller's toolchains have no say in a result.
    HOME: join(root, 'home'),
    AGTSBX_STATE_DIR: join(root, 'state'),
    AGTSBX_LOG_DIR: join(root, 'logs'),
    AGTSBX_CONFIG: join(root, 'config.yaml'),
  };
  await Promise.all([mkdir(cwd), mkdir(env.HOME), writeFile(env.AGTSBX_CONFIG, JSON.stringify(configuration))]);
  const agtsbx = async (...words) => (await promisify(execFile)(binary, words, { cwd, env })).stdout;
  return {
    cwd,
    env,
    agtsbx,
    json: async (...words) => JSON.parse(await agtsbx(...words, '--json')),
    /** The last that is added is the first to run. */
    onEnd: (cleanup) => cleanups.unshift(cleanup),
  };
}
