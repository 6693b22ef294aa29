// Following the server with one token.

import { explanation } from './text.js';
import { show, showProblem } from './dom.js';
import { MOST_RUNS, agentsView, approvalsView, badge, detailsView, isLive, runsView } from './views.js';

/** @import { Agent, Bearer, Board, Run, TrustChange } from './views.js' */

const REFRESH_GAP_MS = 300;
const LIVE_POLL_MS = 1000;
const RETRY_MS = 1000;
const LONGEST_SILENCE_MS = 40_000; // The server sends a comment every 15 seconds.

export class Refusal extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @param {unknown} error @param {number} status */
export function isRefusal(error, status) {
  return error instanceof Refusal && error.status === status;
}

/** @param {string} token @param {string} path @param {RequestInit} [options] */
export async function request(token, path, options) {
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
export class Session {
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

  /** @param {string} token @param {Bearer} bearer @param {() => void} onRevoked */
  constructor(token, bearer, onRevoked) {
    this.token = token;
    this.bearer = bearer;
    this.onRevoked = onRevoked;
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
      if (isRefusal(error, 401) && !this.#isOver) this.onRevoked();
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
