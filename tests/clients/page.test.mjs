// The audit page in Chromium, against a real server. With AGTSBX_SCREENSHOT set, it writes the docs' picture there.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { after, before, test } from 'node:test';

import { chromium } from 'playwright-core';

import { PATIENCE_MS, binary, eventually, makeSite } from './support.mjs';

const CONFIGURATION = { actions: { 'deploy.staging': { ring: 2, approval: true } } };
const MARKUP = '<img src=x onerror=alert(1)><b>bold</b><script>alert(2)</script>';

let browser;

before(async () => {
  const executablePath = process.env.PATH.split(delimiter).map((folder) => join(folder, 'chromium')).find(existsSync);
  assert.ok(executablePath, 'chromium has to be on PATH');
  browser = await chromium.launch({ executablePath });
});

after(() => browser?.close());

async function startServer(site, port = '0') {
  const server = spawn(binary, ['serve', '--port', port, '--drain-timeout', '0.1'],
    { cwd: site.cwd, env: site.env, stdio: ['ignore', 'ignore', 'pipe'] });
  const exit = once(server, 'exit');
  const stop = () => {
    server.kill();
    return exit;
  };
  site.onEnd(stop);
  let said = '';
  server.stderr.on('data', (text) => (said += text));
  const url = await eventually('the server listens', () => {
    assert.equal(server.exitCode, null, said);
    return said.match(/agtsbx: listening on (\S+)\n/)?.[1];
  });
  return { url: new URL(url), stop };
}

/** A server with a tab on it, and the ways in which a test acts on both. */
class Scene {
  complaints = [];
  requestedUrls = [];

  static async open(t) {
    const scene = new Scene();
    scene.site = await makeSite(t, CONFIGURATION);
    scene.operatorToken = (await scene.site.json('token', 'create', 'operator', '--admin')).token;
    scene.server = await startServer(scene.site);
    const page = await browser.newPage({ viewport: { width: 1280, height: 900 }, locale: 'en-GB', timezoneId: 'UTC' });
    scene.site.onEnd(() => page.close());
    scene.page = page;
    page.setDefaultTimeout(PATIENCE_MS);
    // Chromium reports a breach of the Content-Security-Policy on the console.
    page.on('console', (message) => scene.complaints.push(message.text()));
    page.on('pageerror', (error) => scene.complaints.push(String(error)));
    page.on('request', (request) => scene.requestedUrls.push(request.url()));
    await page.goto(scene.server.url.href);
    return scene;
  }

  async enterToken(token) {
    await this.page.getByLabel('Token').fill(token);
    await this.page.keyboard.press('Enter');
  }

  async signIn(token = this.operatorToken) {
    await this.enterToken(token);
    await this.sees('#connection', 'Live');
  }

  async api(path, body) {
    const response = await fetch(new URL(path, this.server.url), {
      method: body ? 'POST' : 'GET',
      headers: { Authorization: `Bearer ${this.operatorToken}` },
      body: body && JSON.stringify(body),
    });
    const answer = await response.json();
    assert.ok(response.ok, JSON.stringify(answer));
    return answer;
  }

  trust(agent, score = 0.9) {
    return this.site.agtsbx('trust', 'set', agent, String(score));
  }

  /** Returns the run's id. */
  async run(agent, command, more = {}) {
    return (await this.api('/v1/runs', { agent_id: agent, command, ...more })).id;
  }

  startSleeper(agent, seconds = 600) {
    return this.run(agent, ['sleep', String(seconds)], { wait: false });
  }

  askApproval(agent, command) {
    return this.run(agent, command, { action: 'deploy.staging' });
  }

  sees(selector, text) {
    return this.page.locator(selector).filter({ hasText: text }).first().waitFor();
  }

  button(name) {
    return this.page.getByRole('button', { name, exact: true });
  }

  /** Then takes the pointer away, since one that rests on a button holds the lists still. */
  async confirm(name) {
    await this.button(name).click();
    await this.page.mouse.move(0, 0);
  }

  async select(runId) {
    await this.page.locator(`[data-run="${runId}"]`).click();
    await this.sees('#details', runId);
  }

  focusedName() {
    return this.page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.id);
  }
}

const row = (panel, id) => `#${panel} li[data-key="${id}"]`;

/** Each test also fails at anything on the console, but for the failed requests that it brings about. */
function pageTest(name, body, expectedFailure) {
  test(name, async (t) => {
    const scene = await Scene.open(t);
    await body(scene, scene.page);
    assert.deepEqual(scene.complaints.filter((text) => !expectedFailure?.test(text)), []);
  });
}

pageTest('the token is asked for, kept for the tab, and never in a URL', async (scene, page) => {
  assert.equal(await page.locator('#board').isVisible(), false);
  await scene.enterToken('agtsbx_wrong');
  await scene.sees('#sign-in-error', 'The token is not valid.');

  await scene.signIn();
  await page.reload();
  await scene.sees('#bearer', 'operator (all agents)');
  await scene.sees('#runs', 'No runs yet');
  await scene.sees('#approvals', 'No run is waiting');
  await scene.sees('#details', 'Select a run');
  const stored = () => page.evaluate(() => [Object.values(sessionStorage), localStorage.length, document.cookie]);
  assert.deepEqual(await stored(), [[scene.operatorToken], 0, '']);
  for (const url of scene.requestedUrls) {
    assert.ok(url.startsWith(scene.server.url.href) && !url.includes(scene.operatorToken), url);
  }

  await scene.button('Sign out').click();
  await page.getByLabel('Token').waitFor();
  assert.deepEqual(await stored(), [[], 0, '']);
}, /status of 401/);

pageTest('a revoked token leads back to the prompt, and leaves nothing behind', async (scene, page) => {
  await scene.run('builder', ['echo', 'confidential']);
  await scene.signIn();
  await scene.sees('#runs', 'confidential');
  await scene.site.agtsbx('token', 'revoke', 'operator');
  await scene.sees('#sign-in-error', 'no longer valid');
  assert.doesNotMatch(await page.content(), /confidential/);
  assert.equal(await page.evaluate(() => sessionStorage.length), 0);
}, /status of 401/);

pageTest('a run appears as it starts, and can be killed', async (scene, page) => {
  await scene.signIn();
  await scene.sees('#runs', 'No runs yet');
  const [doomed, spared] = [await scene.startSleeper('builder', 601), await scene.startSleeper('builder', 602)];
  await scene.sees(row('runs', spared), 'running');
  await scene.select(doomed);
  await scene.sees('#details', 'appear when the run ends');

  await scene.button(`Kill ${spared}`).click();
  await scene.confirm('Cancel');
  await scene.button(`Kill ${doomed}`).click();
  await scene.sees('dialog', 'sleep 601');
  await scene.confirm('Kill');
  await scene.sees(row('runs', doomed), 'killed');
  await scene.sees('#details', 'It printed nothing.');
  assert.equal(await page.locator(`${row('runs', doomed)} [data-action]`).count(), 0);
  assert.deepEqual((await scene.site.json('ps')).map((run) => run.run_id), [spared]);
});

pageTest('a run from the command line appears, with no agent and no output', async (scene, page) => {
  await scene.signIn();
  await scene.site.agtsbx('--', 'echo', 'from a shell');
  await scene.sees('#runs li', 'exit 0');
  const loaded = page.waitForResponse(/\/v1\/runs\/\w+$/);
  await scene.button("echo 'from a shell'").click();
  assert.equal((await loaded).status(), 200);
  await scene.sees('#details', 'anonymous');
  await scene.sees('#details', 'keeps output only of its own');
});

pageTest('a run from the command line can be killed', async (scene, page) => {
  await scene.signIn();
  const killed = assert.rejects(scene.site.agtsbx('--', 'sleep', '600'), { code: 137 });
  await page.getByRole('button', { name: /^Kill \w+/ }).click();
  await scene.confirm('Kill');
  await scene.sees('#runs li', 'killed');
  await killed;
});

pageTest("a run's details give its denials and output", async (scene, page) => {
  await scene.trust('builder');
  await scene.signIn();
  const id = await scene.run('builder', 'echo before; az login; exit 4');
  await scene.sees(row('runs', id), /1 denial.*exit 4/);
  await scene.select(id);
  assert.equal(await page.getByLabel('Standard output').textContent(), 'before\n');
  assert.match(await page.getByLabel('Standard error').textContent(), /denied `az login`/);
  assert.deepEqual(await page.locator('.denial dd').allTextContents(),
    ['az login', 'commands.deny: az', '--allow-command az']);
});

pageTest("an agent's chart follows its score", async (scene, page) => {
  const agent = 'did:mesh:a%2Fb'; // It has to be encoded in a path.
  await scene.signIn();
  await scene.run(agent, ['true']);
  await scene.sees(row('agents', agent), /ring 3.*0\.55$/);
  await scene.trust(agent, 0.9);
  await scene.run(agent, ['false']);
  const chart = page.getByRole('img', { name: 'Score from 0.5 to 0.8 in 3 changes' });
  await chart.waitFor();
  await scene.sees(row('agents', agent), /ring 2.*0\.80$/);
  const [first, peak, last] = await chart.locator('circle').evaluateAll(
    (dots) => dots.map((dot) => ({ x: dot.cx.baseVal.value, y: dot.cy.baseVal.value })));
  assert.ok(first.x < peak.x && peak.x < last.x, 'time runs to the right');
  assert.ok(peak.y < last.y && last.y < first.y, 'a higher score is drawn higher');
});

pageTest('an agent that is quarantined can be released, by keyboard', async (scene, page) => {
  await scene.trust('rogue', 1);
  await scene.signIn();
  for (const tool of ['az', 'aws', 'gcloud']) await scene.run('rogue', `${tool} login; true`);
  await scene.sees(row('agents', 'rogue'), 'quarantined');
  await eventually('Tab reaches the button', async () => {
    await page.keyboard.press('Tab');
    return (await scene.focusedName()) === 'Release rogue';
  });
  await page.keyboard.press('Enter');
  assert.equal(await scene.focusedName(), 'cancel');
  await page.keyboard.press('Tab');
  await page.keyboard.press('Enter');
  await page.locator('.quarantine').waitFor({ state: 'detached' });
  assert.equal((await scene.api('/v1/agents/rogue')).quarantined, false);
  assert.equal(await scene.focusedName(), 'agents');
});

pageTest('a pending run shows its plan, and is approved or rejected', async (scene, page) => {
  await scene.trust('deployer');
  await scene.signIn();
  const wanted = await scene.askApproval('deployer', ['echo', 'wanted']);
  const unwanted = await scene.askApproval('deployer', ['echo', 'unwanted']);
  await page.locator(`${row('approvals', wanted)} summary`).click();
  await scene.sees(`${row('approvals', wanted)} pre`, 'Would run: echo wanted');
  await scene.sees(row('approvals', unwanted), 'deploy.staging');

  await scene.button(`Approve ${wanted}`).click();
  await scene.confirm('Approve');
  await scene.sees(row('runs', wanted), 'exit 0');
  await scene.button(`Reject ${unwanted}`).click();
  await scene.confirm('Reject');
  await scene.sees(row('runs', unwanted), 'refused');
  await scene.sees('#approvals', 'No run is waiting');
  assert.equal((await scene.api(`/v1/runs/${unwanted}`)).reason, 'approval_rejected');
});

pageTest('a decision that comes too late is reported, and hits no other run', async (scene, page) => {
  await scene.trust('deployer');
  const gone = await scene.askApproval('deployer', ['echo', 'first']);
  const other = await scene.askApproval('deployer', ['echo', 'second']);
  await scene.signIn();
  await scene.button(`Approve ${gone}`).press('Enter');
  await scene.site.agtsbx('reject', gone);
  await page.locator(row('approvals', gone)).waitFor({ state: 'detached' });
  await scene.sees('dialog', 'echo first');
  await scene.confirm('Approve');
  await scene.sees('#problem', 'Could not approve: no such run is waiting for approval.');
  assert.deepEqual((await scene.api('/v1/approvals')).approvals.map((approval) => approval.id), [other]);
}, /status of 404/);

pageTest("an agent's token shows only its own, and only the buttons it may use", async (scene, page) => {
  await scene.trust('deployer');
  await scene.run('stranger', ['true']);
  const waiting = await scene.askApproval('deployer', ['true']);
  await scene.signIn((await scene.site.json('token', 'create', 'deployer')).token);
  await scene.sees('#bearer', 'deployer (own runs)');
  await scene.sees(row('approvals', waiting), 'Plan');
  assert.deepEqual(await page.locator('[data-action]').allTextContents(), ['Kill']);
  assert.doesNotMatch(await page.content(), /stranger/);

  await scene.api('/v1/agents/deployer/quarantine', { reason: 'under review' });
  await scene.sees('#agents', 'under review');
  assert.equal(await page.locator('#agents button').count(), 0);
});

pageTest('markup from runs stays text', async (scene, page) => {
  await scene.trust('author');
  await scene.signIn();
  const id = await scene.run('author', `echo "${MARKUP}"; az "${MARKUP}"`);
  const waiting = await scene.askApproval('author', ['echo', MARKUP]);
  await scene.api('/v1/agents/suspect/quarantine', { reason: MARKUP });
  await scene.select(id);
  await page.locator('#approvals summary').click();
  for (const place of [row('runs', id), '#details [aria-label="Command"]', '[aria-label="Standard output"]',
    '[aria-label="Standard error"]', '.denial', '.quarantine', '#approvals .command', '#approvals pre']) {
    await scene.sees(place, MARKUP);
  }
  await scene.button(`Approve ${waiting}`).click();
  await scene.sees('dialog', MARKUP);
  assert.equal(await page.locator('body :is(img, b, script)').count(), 0);
});

pageTest('control and bidirectional characters are spelled out', async (scene, page) => {
  await scene.trust('author');
  await scene.signIn();
  const command = ['echo', 'a\u202eb\u2066c\x1b[2K\rd\ne'];
  const spelled = String.raw`a\u202eb\u2066c\x1b[2K\x0dd`;
  const id = await scene.run('author', command);
  await scene.askApproval('author', command);
  await scene.select(id);
  assert.equal(await page.getByLabel('Standard output').textContent(), `${spelled}\ne\n`);
  for (const place of [`${row('runs', id)} .command`, '#approvals .command']) {
    assert.equal(await page.locator(place).textContent(), `echo '${spelled}\\ne'`);
  }
  assert.doesNotMatch(await page.content(), /[\u202e\u2066\x1b\r]/);
});

pageTest('a refresh keeps the focus, and what is open and scrolled', async (scene, page) => {
  await scene.trust('deployer');
  const waiting = await scene.askApproval('deployer', ['true']);
  const [older, newer] = [await scene.startSleeper('builder'), await scene.startSleeper('builder')];
  await scene.signIn();
  await page.locator('#approvals summary').click();
  const plan = page.locator(`${row('approvals', waiting)} pre`);
  await plan.evaluate((block) => block.scrollTo(0, 40));
  await scene.button(`Kill ${older}`).focus();

  await scene.api(`/v1/runs/${newer}/kill`, {}); // The focused row now has to pass this one.
  await scene.sees(row('runs', newer), 'killed');
  await scene.sees(row('approvals', await scene.askApproval('deployer', ['false'])), 'false');
  assert.equal(await scene.focusedName(), `Kill ${older}`);
  assert.equal(await plan.isVisible(), true);
  assert.equal(await plan.evaluate((block) => block.scrollTop), 40);
});

pageTest('nothing moves while the pointer is on a button', async (scene, page) => {
  await scene.trust('deployer');
  const aimedAt = await scene.startSleeper('builder');
  await scene.signIn();
  const kill = scene.button(`Kill ${aimedAt}`);
  await kill.hover();
  const place = await kill.boundingBox();

  const loaded = page.waitForResponse(async (response) =>
    response.url().includes('/v1/runs?') && (await response.text()).includes('newcomer'));
  const newcomer = await scene.askApproval('deployer', ['echo', 'newcomer']);
  await loaded;
  await page.waitForRequest(/\/v1\/runs\?/); // Loads do not overlap, so the one with the newcomer is done.
  await scene.sees('#connection', 'Paused');
  assert.deepEqual(await kill.boundingBox(), place);

  await page.mouse.move(0, 0);
  await scene.sees(row('runs', newcomer), 'awaiting approval');
  assert.notDeepEqual(await kill.boundingBox(), place);
});

pageTest('it tells when the server is gone, and catches up when it is back', async (scene, page) => {
  await scene.trust('builder', 0.6);
  await scene.signIn();
  await scene.sees('#agents', '0.60');
  await scene.server.stop();
  await scene.sees('#connection', 'Disconnected');
  await scene.sees('#problem', 'the server cannot be reached');
  await scene.trust('builder', 0.7);

  scene.server = await startServer(scene.site, scene.server.url.port);
  await scene.sees('#connection', 'Live');
  await page.getByRole('img', { name: 'Score from 0.5 to 0.7 in 2 changes' }).waitFor();
  await page.locator('#problem').waitFor({ state: 'hidden' });
  await scene.sees(row('runs', await scene.run('builder', ['true'])), 'exit 0');
}, /net::ERR_|status of 503/);

/** Three agents at work. Returns the id of a run with a denial. */
async function stageBusyDay(scene) {
  const files = { 'orders.csv': 'id,total\n1,20\n2,35\n', 'watch.sh': 'sleep 600\n' };
  await Promise.all([scene.trust('release-bot', 0.9), scene.trust('infra-agent', 0.9)]);
  for (const command of ['sort orders.csv', 'grep -c , orders.csv', 'head orders.csv', 'cat totals.csv']) {
    await scene.run('data-analyst', command.split(' '), { files });
  }
  await scene.run('infra-agent', 'terraform apply -auto-approve');
  await scene.run('data-analyst', ['wc', '-l', 'orders.csv'], { files });
  await scene.run('infra-agent', 'kubectl get secrets');
  await scene.run('release-bot', ['sha256sum', 'orders.csv'], { files });
  const denied = await scene.run('infra-agent', 'echo "Uploading 2 orders"; aws s3 cp orders.csv s3://exports');
  await scene.run('data-analyst', ['cut', '-d,', '-f2', 'orders.csv'], { files });
  await scene.run('release-bot', ['bash', 'watch.sh'], { files, wait: false });
  await scene.askApproval('release-bot', ['bash', 'deploy.sh', '--target', 'staging']);
  return denied;
}

pageTest('a busy page fits wide and narrow windows, in light and dark', async (scene, page) => {
  const denied = await stageBusyDay(scene);
  await scene.signIn();
  await scene.select(denied);
  await scene.sees('[aria-label="Standard output"]', 'Uploading');
  await scene.sees(row('agents', 'infra-agent'), 'quarantined');
  if (process.env.AGTSBX_SCREENSHOT) await page.screenshot({ path: process.env.AGTSBX_SCREENSHOT, fullPage: true });

  await scene.sees(row('approvals', await scene.askApproval('release-bot', ['echo', 'x'.repeat(500)])), 'xxx');
  await page.locator('#approvals summary').first().click();
  for (const width of [1280, 700, 320]) {
    await page.setViewportSize({ width, height: 700 });
    const overflowing = await page.locator('html, .masthead, .panel, #runs').evaluateAll(
      (boxes) => boxes.filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.outerHTML.slice(0, 80)));
    assert.deepEqual(overflowing, [], `at ${width} pixels`);
  }

  const hasDarkText = () => page.evaluate(() => Number(getComputedStyle(document.body).color.match(/\d+/)[0]) < 128);
  assert.equal(await hasDarkText(), true);
  await page.emulateMedia({ colorScheme: 'dark' });
  assert.equal(await hasDarkText(), false);
});
