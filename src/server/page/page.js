// The audit page. Text from the server reaches the document only as text nodes and attribute values.

// The shapes are those of /openapi.json, as far as they are used here.
/** @typedef {{agent_id: string, admin: boolean}} Bearer */
/** @typedef {{kind: string, subject: string, argv: string[], count: number, rule: string, hint: ?string}} Denial */
/** @typedef {{time: string, cause: string, from: number, to: number}} TrustChange */
/** @typedef {{id: string, agent_id: string, command: string, rule: string, expires: string, plan: string}} Approval */
/**
 * @typedef {{id: string, agent_id: ?string, state: string, command?: string | string[], risk_level?: ?string,
 *   ring?: ?number, since?: string, started_at?: string, outcome?: string, exit_code?: number, reason?: ?string,
 *   message?: ?string, action?: ?{id: string}, denials?: Denial[], stdout?: string, stderr?: string,
 *   stdout_truncated?: boolean, stderr_truncated?: boolean,
 *   usage?: {wall_seconds: number, cpu_seconds: number, peak_memory_bytes: number}}} Run
 */
/**
 * @typedef {{agent_id: string, score: number, ring: number, risk_level: string, violations: number,
 *   quarantined: boolean, quarantine_reason: ?string, elevation: ?{ring: number}, history: TrustChange[]}} Agent
 */
/** @typedef {{runs: Run[], approvals: Approval[], agents: Agent[]}} Board */
/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number>} Attributes */
/** @typedef {'approve' | 'reject' | 'kill' | 'release'} ActionName */

const TOKEN_KEY = 'agtsbx-token';
const MOST_RUNS = 100;
const REFRESH_GAP_MS = 300;
const LIVE_POLL_MS = 1000;
const RETRY_MS = 1000;
const LONGEST_SILENCE_MS = 40_000; // The server sends a comment every 15 seconds.

// Text

const UNSEEN = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

/** Spells a character as the command line does. @param {string} character */
function escaped(character) {
  const code = character.codePointAt(0) ?? 0;
  const digits = code.toString(16);
  if (character === '\n' || character === '\t') return character === '\n' ? '\\n' : '\\t';
  if (code < 0x80) return `\\x${digits.padStart(2, '0')}`;
  return code <= 0xffff ? `\\u${digits.padStart(4, '0')}` : `\\u{${digits}}`;
}

/** Spells out what could hide or reorder text. Lines and tabs stay. @param {string} text */
function visible(text) {
  return text.replace(UNSEEN, (character) => ('\n\t'.includes(character) ? character : escaped(character)));
}

/** @param {string} word */
function shellQuoted(word) {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** @param {Run['command']} command */
function commandLine(command) {
  const line = Array.isArray(command) ? command.map(shellQuoted).join(' ') : command;
  return line ? line.replace(UNSEEN, escaped) : '(no command recorded)';
}

/** @param {number} count @param {string} noun */
function counted(count, noun) {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** @param {number} seconds */
function duration(seconds) {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 60) return `${seconds.toFixed(1)} s`;
  return `${Math.floor(seconds / 60)} min ${Math.floor(seconds % 60)} s`;
}

/** Leaves out the date if it is today's. @param {string | undefined} time */
function moment(time) {
  if (!time) return '';
  const date = new Date(time);
  const isToday = date.toDateString() === new Date().toDateString();
  return date.toLocaleString([], { dateStyle: isToday ? undefined : 'short', timeStyle: 'medium', hourCycle: 'h23' });
}

/** @param {unknown} error */
function explanation(error) {
  return error instanceof Error ? error.message : String(error);
}

// The document

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {Element} node @param {Attributes} attributes @param {Child[]} children */
function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
  for (const child of children) {
    if (child) node.append(typeof child === 'string' ? visible(child) : child);
  }
  return node;
}

/** @param {string} tag @param {Attributes} attributes @param {...Child} children */
function html(tag, attributes, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

/** @param {string} tag @param {Attributes} attributes @param {...Child} children */
function svg(tag, attributes, ...children) {
  return filled(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

/** Names each child by its data-key, or else by its place among its kind. @param {Node} parent */
function childrenByKey(parent) {
  /** @type {Map<string, ChildNode>} */
  const children = new Map();
  /** @type {Record<string, number>} */
  const counts = {};
  for (const child of parent.childNodes) {
    const key = child instanceof Element ? child.getAttribute('data-key') : null;
    const kind = `${child.nodeName} ${key}`;
    counts[kind] = (counts[kind] ?? 0) + 1;
    children.set(`${kind} ${counts[kind]}`, child);
  }
  return children;
}

/** Changes only what differs, which keeps focus, selection and scrolling. @param {Node} shown @param {Node} wanted */
function patch(shown, wanted) {
  if (!(shown instanceof Element && wanted instanceof Element)) {
    if (shown.nodeValue !== wanted.nodeValue) shown.nodeValue = wanted.nodeValue;
    return;
  }
  for (const name of shown.getAttributeNames()) {
    // What is open is the reader's choice.
    if (name !== 'open' && !wanted.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
  patchChildren(shown, wanted);
}

/** @param {Element} shown @param {Element} wanted */
function patchChildren(shown, wanted) {
  const present = childrenByKey(shown);
  const models = childrenByKey(wanted);
  for (const [key, child] of present) {
    if (!models.has(key)) child.remove();
  }
  [...models].forEach(([key, model], place) => {
    const child = present.get(key);
    if (child) patch(child, model);
    putAt(shown, child ?? model, place);
  });
}

/** @param {Element} parent @param {Node} child @param {number} place */
function putAt(parent, child, place) {
  // A node that is moved loses the focus, so the others make way for it.
  const staysPut = child.contains(document.activeElement);
  while (parent.childNodes[place] !== child) {
    if (staysPut) parent.append(parent.childNodes[place]);
    else parent.insertBefore(child, parent.childNodes[place] ?? null);
  }
}

/** @param {string} id @param {...Child} children */
function show(id, ...children) {
  const container = byId(id);
  const hadFocus = container.contains(document.activeElement);
  patchChildren(container, html('div', {}, ...children));
  // Not to the next button: a key that was meant for the vanished one would press it.
  if (hadFocus && !container.contains(document.activeElement)) container.focus({ preventScroll: true });
}

/** @param {string} text Empty for none. */
function showProblem(text) {
  byId('problem').hidden = !text;
  show('problem-text', text);
}

// Views

/** @param {string} text */
function emptyNote(text) {
  return html('p', { class: 'empty', 'data-key': 'empty' }, text);
}

/** @param {string} tone @param {string} text */
function badge(tone, text) {
  return html('span', { class: `badge ${tone}` }, text);
}

/** @param {...Child} parts */
function caption(...parts) {
  return html('p', { class: 'caption' }, ...parts.map((part) => part && html('span', {}, part)));
}

/** Leaves out those with no value. @param {Record<string, Child>} values */
function facts(values) {
  const rows = Object.entries(values).filter(([, value]) => value);
  return html('dl', {}, ...rows.flatMap(([name, value]) => [html('dt', {}, name), html('dd', {}, value)]));
}

/** It takes the focus so that keys can scroll it. @param {string} label @param {string} text */
function textBlock(label, text) {
  return html('pre', { tabindex: 0, role: 'group', 'aria-label': label }, text);
}

/** @param {ActionName} action @param {string} id */
function actionButton(action, id) {
  const { label, tone } = ACTIONS[action];
  const identity = { 'data-key': action, 'data-action': action, 'data-id': id, 'aria-label': `${label} ${id}` };
  return html('button', { type: 'button', class: tone, ...identity }, label);
}

/** @param {Run} run */
function isLive(run) {
  return run.state !== 'finished';
}

/** @param {Run} run */
function statusBadge(run) {
  if (isLive(run)) return badge(run.state === 'running' ? 'active' : 'warning', run.state.replaceAll('_', ' '));
  if (run.outcome === 'exited') return badge(run.exit_code === 0 ? 'good' : 'bad', `exit ${run.exit_code}`);
  return badge('bad', (run.outcome ?? run.state).replaceAll('_', ' '));
}

/** @param {Run} run @param {boolean} isSelected */
function runRow(run, isSelected) {
  const denialCount = (run.denials ?? []).reduce((sum, denial) => sum + denial.count, 0);
  return html('li', { 'data-key': run.id, class: 'run' },
    html('div', { class: 'summary' },
      html('button', { type: 'button', class: 'command', 'data-run': run.id, 'aria-current': String(isSelected) },
        commandLine(run.command)),
      caption(run.agent_id ?? 'anonymous', moment(run.started_at ?? run.since),
        run.usage && duration(run.usage.wall_seconds))),
    denialCount > 0 && badge('warning', counted(denialCount, 'denial')),
    statusBadge(run),
    isLive(run) && actionButton('kill', run.id));
}

/** @param {Run[]} runs @param {?string} selectedId */
function runsView(runs, selectedId) {
  if (runs.length === 0) return [emptyNote('No runs yet. Each appears here as it starts.')];
  return [
    html('ul', {}, ...runs.map((run) => runRow(run, run.id === selectedId))),
    runs.length === MOST_RUNS && emptyNote(`These are the latest ${MOST_RUNS}; "agtsbx audit list" has the rest.`),
  ];
}

/** @param {Denial} denial */
function denialItem(denial) {
  return html('li', { class: 'denial' },
    facts({
      [denial.kind]: html('code', {}, commandLine(denial.argv.length > 0 ? denial.argv : denial.subject)),
      rule: html('code', {}, denial.rule),
      'allow with': denial.hint && html('code', {}, denial.hint),
      attempts: denial.count > 1 && String(denial.count),
    }));
}

/** @param {Denial[]} denials */
function denialsView(denials) {
  if (denials.length === 0) return html('p', { class: 'muted' }, 'Nothing was denied.');
  return html('ul', {}, ...denials.map(denialItem));
}

/** @param {string} name @param {string | undefined} text @param {boolean | undefined} wasCut */
function streamView(name, text, wasCut) {
  return text ? [html('h3', {}, wasCut ? `${name} (cut after 1 MiB)` : name), textBlock(name, text)] : [];
}

/** @param {Run} run */
function outputView(run) {
  if (run.stdout || run.stderr) {
    return [
      ...streamView('Standard output', run.stdout, run.stdout_truncated),
      ...streamView('Standard error', run.stderr, run.stderr_truncated),
    ];
  }
  const note = run.stdout === '' ? 'It printed nothing.' : 'The server keeps output only of its own latest runs.';
  return [html('h3', {}, 'Output'), html('p', { class: 'muted' }, note)];
}

/** @param {NonNullable<Run['usage']>} usage */
function usageText(usage) {
  const mebibytes = (usage.peak_memory_bytes / 2 ** 20).toFixed(1);
  return `${duration(usage.wall_seconds)}, ${duration(usage.cpu_seconds)} of CPU, ${mebibytes} MiB`;
}

/** @param {Run} run */
function runFacts(run) {
  return facts({
    status: html('span', {}, statusBadge(run), ' ', run.message ?? run.reason),
    agent: run.agent_id ?? 'anonymous',
    policy: [run.risk_level && `${run.risk_level} risk`, run.ring && `ring ${run.ring}`].filter(Boolean).join(', '),
    action: run.action?.id,
    [run.started_at ? 'started' : 'since']: moment(run.started_at ?? run.since),
    usage: run.usage && usageText(run.usage),
    run: html('code', {}, run.id),
  });
}

/** @param {?Run} run */
function detailsView(run) {
  if (!run) return emptyNote('Select a run to see its denials and output.');
  const results = isLive(run)
    ? [html('p', { class: 'muted' }, 'Denials and output appear when the run ends.')]
    : [html('h3', {}, 'Denials'), denialsView(run.denials ?? []), ...outputView(run)];
  return html('div', { 'data-key': run.id, class: 'details' },
    textBlock('Command', commandLine(run.command)), runFacts(run), ...results);
}

/** @param {Approval} approval @param {boolean} mayDecide */
function approvalItem(approval, mayDecide) {
  return html('li', { 'data-key': approval.id, class: 'approval' },
    html('div', { class: 'summary' },
      html('code', { class: 'command' }, commandLine(approval.command)),
      caption(approval.agent_id, approval.rule, `expires ${moment(approval.expires)}`)),
    mayDecide && actionButton('reject', approval.id),
    mayDecide && actionButton('approve', approval.id),
    html('details', {}, html('summary', {}, 'Plan'), textBlock('Plan', approval.plan)));
}

/** @param {Approval[]} approvals @param {boolean} mayDecide */
function approvalsView(approvals, mayDecide) {
  if (approvals.length === 0) return emptyNote('No run is waiting for approval.');
  return html('ul', {}, ...approvals.map((approval) => approvalItem(approval, mayDecide)));
}

/** Changes are evenly spaced: on a scale of time, a burst of runs would be one dot. @param {Agent} agent */
function trustChart({ history, score }) {
  const [width, height, margin] = [180, 48, 4];
  const scores = history.length > 0 ? [history[0].from, ...history.map((change) => change.to)] : [score, score];
  const x = (/** @type {number} */ place) => margin + (place * (width - 2 * margin)) / (scores.length - 1);
  const y = (/** @type {number} */ value) => height - margin - value * (height - 2 * margin);
  const label = history.length > 0
    ? `Score from ${scores[0]} to ${scores.at(-1)} in ${counted(history.length, 'change')}`
    : `Score steady at ${score}`;
  return svg('svg', { viewBox: `0 0 ${width} ${height}`, width, height, role: 'img', 'aria-label': label },
    ...[0, 0.5, 1].map((level) => svg('line', { x1: 0, x2: width, y1: y(level), y2: y(level) })),
    svg('polyline', { points: scores.map((value, place) => `${x(place)},${y(value)}`).join(' ') }),
    ...history.map(({ time, cause, from, to }, place) =>
      svg('circle', { cx: x(place + 1), cy: y(to), r: history.length > 30 ? 1.5 : 2.5, class: to < from ? 'fall' : '' },
        svg('title', {}, `${moment(time)}: ${from} to ${to} (${cause})`))));
}

/** @param {Agent} agent @param {boolean} mayRelease */
function agentItem(agent, mayRelease) {
  return html('li', { 'data-key': agent.agent_id, class: 'agent' },
    html('div', { class: 'summary' },
      html('strong', {}, agent.agent_id),
      caption(`ring ${agent.ring}`, agent.elevation && `elevated to ring ${agent.elevation.ring}`,
        `${agent.risk_level} risk`, agent.violations > 0 && counted(agent.violations, 'violation'))),
    html('figure', {}, trustChart(agent),
      html('figcaption', {}, agent.history.length > 0 ? `since ${moment(agent.history[0].time)}` : 'no changes')),
    html('span', { class: 'score', title: 'Trust score, from 0 to 1' }, agent.score.toFixed(3).replace(/0$/, '')),
    agent.quarantined && html('div', { 'data-key': 'quarantine', class: 'quarantine' },
      badge('bad', 'quarantined'),
      html('span', { class: 'summary' }, agent.quarantine_reason),
      mayRelease && actionButton('release', agent.agent_id)));
}

/** @param {Agent[]} agents @param {boolean} mayRelease */
function agentsView(agents, mayRelease) {
  if (agents.length === 0) return emptyNote('No agents yet. Each appears here with its first run.');
  return html('ul', {}, ...agents.map((agent) => agentItem(agent, mayRelease)));
}

// The server

class Refusal extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @param {unknown} error @param {number} status */
function isRefusal(error, status) {
  return error instanceof Refusal && error.status === status;
}

/** @param {string} token @param {string} path @param {RequestInit} [options] */
async function request(token, path, options) {
  const response = await fetch(path, { ...options, headers: { Authorization: `Bearer ${token}` } }).catch(() => {
    throw new Error('the server cannot be reached');
  });
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  throw new Refusal(response.status, body.message ?? `the server answered with ${response.status}`);
}

/** Yields the events of each piece of a stream, which may be none. @param {Response} response */
async function* eventBatches(response) {
  const reader = /** @type {ReadableStream} */ (response.body).pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = '';
  for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
    const lines = (unfinished + piece.value).split('\n');
    unfinished = lines.pop() ?? '';
    yield lines.filter((line) => line.startsWith('data: ')).map((line) => JSON.parse(line.slice('data: '.length)));
  }
}

/** @param {number} milliseconds */
function pause(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** What one token sees, from signing in to signing out. */
class Session {
  /** @type {?Board} The latest that was loaded. */
  board = null;
  /** @type {?Board} It lags behind while the pointer is on a button. */
  shownBoard = null;
  /** @type {?Run} */
  selected = null;
  isPointingAtAction = false;
  /** @type {'Connecting' | 'Live' | 'Disconnected'} */
  #connection = 'Connecting';
  /** @type {Map<string, Promise<TrustChange[]>>} Kept, since each costs the server a search of the trail. */
  #histories = new Map();
  #hasFinalDetails = false;
  #isStale = false;
  #isRefreshing = false;
  #loadProblem = '';
  #pollTimer = 0;
  #ending = new AbortController();

  /** @param {string} token @param {Bearer} bearer */
  constructor(token, bearer) {
    this.token = token;
    this.bearer = bearer;
  }

  get #isOver() {
    return this.#ending.signal.aborted;
  }

  end() {
    this.#ending.abort();
  }

  /** @param {string} path @param {RequestInit} [options] */
  async send(path, options) {
    try {
      return await request(this.token, path, { signal: this.#ending.signal, ...options });
    } catch (error) {
      if (isRefusal(error, 401) && !this.#isOver) signOut('The token is no longer valid.');
      throw error;
    }
  }

  /** @param {string} path */
  async #get(path) {
    return (await this.send(path)).json();
  }

  async follow() {
    this.#showConnection();
    while (!this.#isOver) {
      await this.#readEvents().catch(() => {}); // However it ended, the answer is to connect again.
      this.#connection = 'Disconnected';
      this.#showConnection();
      this.refresh(); // This tells why, and works when only the stream is refused.
      await pause(RETRY_MS);
    }
  }

  async #readEvents() {
    const stream = new AbortController();
    const hangUp = () => stream.abort();
    this.#ending.signal.addEventListener('abort', hangUp, { signal: stream.signal });
    let watchdog = setTimeout(hangUp, LONGEST_SILENCE_MS);
    try {
      const response = await this.send('/v1/events', { signal: stream.signal });
      this.#connection = 'Live';
      this.#histories.clear();
      this.refresh(); // Only now, so that nothing falls between the lists and the stream.
      for await (const events of eventBatches(response)) {
        clearTimeout(watchdog);
        watchdog = setTimeout(hangUp, LONGEST_SILENCE_MS);
        for (const event of events) {
          if (event.type === 'trust_changed') this.#histories.delete(event.agent_id);
          this.refresh();
        }
      }
    } finally {
      clearTimeout(watchdog);
      hangUp();
    }
  }

  /** Any number of calls during a load lead to one more. */
  async refresh() {
    this.#isStale = true;
    if (this.#isRefreshing) return;
    this.#isRefreshing = true;
    while (this.#isStale && !this.#isOver) {
      this.#isStale = false;
      await this.#load().then(() => this.#reportLoad(''), (error) => this.#reportLoad(explanation(error)));
      await pause(REFRESH_GAP_MS);
    }
    this.#isRefreshing = false;
    clearTimeout(this.#pollTimer);
    // No event tells that a run's output has arrived, or that its launcher is gone.
    if (this.#loadProblem || this.board?.runs.some(isLive) || (this.selected && !this.#hasFinalDetails)) {
      this.#pollTimer = setTimeout(() => this.refresh(), LIVE_POLL_MS);
    }
  }

  /** Tells only of a change, so that what was dismissed stays away. @param {string} problem */
  #reportLoad(problem) {
    if (problem) this.#histories.clear();
    if (problem !== this.#loadProblem && !this.#isOver) showProblem(problem && `Could not refresh: ${problem}.`);
    this.#loadProblem = problem;
  }

  async #load() {
    const [{ runs }, { approvals }, agents] = await Promise.all([
      this.#get(`/v1/runs?limit=${MOST_RUNS}`), this.#get('/v1/approvals'), this.#loadAgents()]);
    this.board = { runs, approvals, agents };
    this.renderUnlessPointing();
    await this.#loadSelected();
    this.renderUnlessPointing();
  }

  async #loadAgents() {
    /** @type {{agents: Agent[]}} */
    const { agents } = await this.#get('/v1/agents');
    return Promise.all(agents.map(async (agent) => ({ ...agent, history: await this.#historyOf(agent.agent_id) })));
  }

  /** @param {string} agentId */
  #historyOf(agentId) {
    const history = this.#histories.get(agentId)
      ?? this.#get(`/v1/agents/${encodeURIComponent(agentId)}`).then((agent) => agent.history);
    this.#histories.set(agentId, history);
    return history;
  }

  async #loadSelected() {
    const id = this.selected?.id;
    if (!id || this.#hasFinalDetails) return;
    const run = await this.#get(`/v1/runs/${id}`);
    if (this.selected?.id !== id) return;
    this.selected = { ...this.selected, ...run };
    this.#hasFinalDetails = !isLive(run);
  }

  /** @param {string} runId */
  select(runId) {
    if (this.selected?.id === runId) return;
    this.selected = this.shownBoard?.runs.find((run) => run.id === runId) ?? null;
    this.#hasFinalDetails = false;
    this.render();
    this.refresh();
  }

  /** A row that came or went could put another run's button under the pointer. */
  renderUnlessPointing() {
    if (!this.isPointingAtAction) this.render();
    this.#showConnection();
  }

  render() {
    if (!this.board || this.#isOver) return;
    this.shownBoard = this.board;
    show('approvals', approvalsView(this.board.approvals, this.bearer.admin));
    show('runs', ...runsView(this.board.runs, this.selected?.id ?? null));
    show('details', detailsView(this.selected));
    show('agents', agentsView(this.board.agents, this.bearer.admin));
  }

  #showConnection() {
    if (this.#isOver) return;
    const isPaused = this.#connection === 'Live' && this.isPointingAtAction && this.board !== this.shownBoard;
    const tone = { Connecting: 'warning', Live: 'good', Disconnected: 'bad' }[this.#connection];
    show('connection', isPaused ? badge('warning', 'Paused by pointer') : badge(tone, this.#connection));
  }
}

/** @type {?Session} */
let session = null;

// Actions

/** @type {Record<ActionName, {label: string, tone: string, question: string, route: string}>} */
const ACTIONS = {
  approve: { label: 'Approve', tone: 'primary', question: 'Let this run start?', route: 'approvals' },
  reject: { label: 'Reject', tone: 'danger', question: 'Refuse this run?', route: 'approvals' },
  kill: { label: 'Kill', tone: 'danger', question: 'Kill this run?', route: 'runs' },
  release: { label: 'Release', tone: 'plain', question: 'Release this agent, and reset its quotas?', route: 'agents' },
};

const confirmation = /** @type {HTMLDialogElement} */ (byId('confirmation'));

/** @param {Board} board @param {ActionName} action @param {string} id */
function subjectView(board, action, id) {
  if (action === 'release') {
    const reason = board.agents.find((agent) => agent.agent_id === id)?.quarantine_reason;
    return [facts({ agent: id, 'quarantined for': reason })];
  }
  const run = [...board.approvals, ...board.runs].find((candidate) => candidate.id === id);
  return [
    textBlock('Command', commandLine(run?.command)),
    facts({ agent: run?.agent_id ?? 'anonymous', run: html('code', {}, id) }),
  ];
}

/** The dialog holds on to its subject, whatever the lists do behind it. @param {ActionName} action @param {string} id */
function askToConfirm(action, id) {
  if (!session?.shownBoard) return;
  const { label, tone, question } = ACTIONS[action];
  show('question', question);
  show('subject', ...subjectView(session.shownBoard, action, id));
  show('confirm', label);
  byId('confirm').className = tone;
  byId('confirm').onclick = (event) => {
    if (event.detail > 1) return; // The second half of the double click that opened the dialog.
    confirmation.close();
    act(action, id);
  };
  confirmation.showModal();
  byId('cancel').focus();
}

/** @param {ActionName} action @param {string} id */
async function act(action, id) {
  showProblem('');
  try {
    await session?.send(`/v1/${ACTIONS[action].route}/${encodeURIComponent(id)}/${action}`, { method: 'POST' });
  } catch (error) {
    if (session) showProblem(`Could not ${action}: ${explanation(error)}.`);
  }
  session?.refresh();
}

/** @param {?EventTarget} target @param {string} selector */
function dataAround(target, selector) {
  return target instanceof Element ? /** @type {?HTMLElement} */ (target.closest(selector))?.dataset : undefined;
}

/** @param {MouseEvent} event */
function onBoardClick({ target }) {
  const { run, action, id } = dataAround(target, 'button') ?? {};
  if (run) {
    session?.select(run);
    byId('details').scrollIntoView({ block: 'nearest' });
  } else if (action && id) {
    askToConfirm(/** @type {ActionName} */ (action), id);
  }
}

/** @param {PointerEvent} event */
function onPointerCrossing(event) {
  const entered = event.type === 'pointerover' ? event.target : event.relatedTarget;
  const isPointing = event.pointerType !== 'touch' && dataAround(entered, '[data-action]') !== undefined;
  if (session && session.isPointingAtAction !== isPointing) {
    session.isPointingAtAction = isPointing;
    session.renderUnlessPointing();
  }
}

// Signing in and out

const tokenField = /** @type {HTMLInputElement} */ (byId('token'));

/** @param {boolean} isSignedIn */
function showScreen(isSignedIn) {
  byId('sign-in').hidden = isSignedIn;
  byId('board').hidden = !isSignedIn;
  byId('account').hidden = !isSignedIn;
  for (const id of ['approvals', 'runs', 'details', 'agents']) show(id, emptyNote('Loading…'));
}

/** @param {string} token */
async function signIn(token) {
  try {
    // fetch would throw at such a header, which would look like a server that is down.
    if (!/^[!-~]+$/.test(token)) throw new Refusal(401, '');
    const bearer = await (await request(token, '/v1/token')).json();
    sessionStorage.setItem(TOKEN_KEY, token);
    tokenField.value = '';
    session?.end();
    session = new Session(token, bearer);
    show('bearer', `${bearer.agent_id} (${bearer.admin ? 'all agents' : 'own runs'})`);
    showScreen(true);
    session.follow();
  } catch (error) {
    signOut(isRefusal(error, 401) ? 'The token is not valid.' : `Could not sign in: ${explanation(error)}.`);
  }
}

/** @param {string} reason Empty if it was asked for. */
function signOut(reason) {
  session?.end();
  session = null;
  sessionStorage.removeItem(TOKEN_KEY);
  confirmation.close();
  show('subject');
  showProblem('');
  showScreen(false);
  show('sign-in-error', reason);
  tokenField.focus();
}

function start() {
  byId('sign-in').addEventListener('submit', (event) => {
    event.preventDefault();
    signIn(tokenField.value.trim());
  });
  byId('sign-out').addEventListener('click', () => signOut(''));
  byId('dismiss').addEventListener('click', () => showProblem(''));
  byId('cancel').addEventListener('click', () => confirmation.close());
  byId('board').addEventListener('click', onBoardClick);
  document.addEventListener('pointerover', onPointerCrossing);
  document.addEventListener('pointerout', onPointerCrossing);
  const token = sessionStorage.getItem(TOKEN_KEY);
  if (token) signIn(token);
  else signOut('');
}

start();
