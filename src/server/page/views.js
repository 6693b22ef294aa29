// What each part of the page shows.

import { commandLine, counted, duration, moment } from './text.js';
import { html, svg } from './dom.js';

/** @import { Child } from './dom.js' */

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
/** @typedef {'approve' | 'reject' | 'kill' | 'release'} ActionName */

export const MOST_RUNS = 100;

/** @type {Record<ActionName, {label: string, tone: string, question: string, route: string}>} */
export const ACTIONS = {
  approve: { label: 'Approve', tone: 'primary', question: 'Let this run start?', route: 'approvals' },
  reject: { label: 'Reject', tone: 'danger', question: 'Refuse this run?', route: 'approvals' },
  kill: { label: 'Kill', tone: 'danger', question: 'Kill this run?', route: 'runs' },
  release: { label: 'Release', tone: 'plain', question: 'Release this agent, and reset its quotas?', route: 'agents' },
};

/** @param {string} text */
export function emptyNote(text) {
  return html('p', { class: 'empty', 'data-key': 'empty' }, text);
}

/** @param {string} tone @param {string} text */
export function badge(tone, text) {
  return html('span', { class: `badge ${tone}` }, text);
}

/** @param {...Child} parts */
function caption(...parts) {
  return html('p', { class: 'caption' }, ...parts.map((part) => part && html('span', {}, part)));
}

/** Leaves out those with no value. @param {Record<string, Child>} values */
export function facts(values) {
  const rows = Object.entries(values).filter(([, value]) => value);
  return html('dl', {}, ...rows.flatMap(([name, value]) => [html('dt', {}, name), html('dd', {}, value)]));
}

/** It takes the focus so that keys can scroll it. @param {string} label @param {string} text */
export function textBlock(label, text) {
  return html('pre', { tabindex: 0, role: 'group', 'aria-label': label }, text);
}

/** @param {ActionName} action @param {string} id */
function actionButton(action, id) {
  const { label, tone } = ACTIONS[action];
  const identity = { 'data-key': action, 'data-action': action, 'data-id': id, 'aria-label': `${label} ${id}` };
  return html('button', { type: 'button', class: tone, ...identity }, label);
}

/** @param {Run} run */
export function isLive(run) {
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
export function runsView(runs, selectedId) {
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
export function detailsView(run) {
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
export function approvalsView(approvals, mayDecide) {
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
export function agentsView(agents, mayRelease) {
  if (agents.length === 0) return emptyNote('No agents yet. Each appears here with its first run.');
  return html('ul', {}, ...agents.map((agent) => agentItem(agent, mayRelease)));
}
