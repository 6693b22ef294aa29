// The audit page: signing in and out, and what its buttons do.

import { commandLine, explanation } from './text.js';
import { byId, html, show, showProblem } from './dom.js';
import { ACTIONS, emptyNote, facts, textBlock } from './views.js';
import { Refusal, Session, isRefusal, request } from './session.js';

/** @import { ActionName, Board } from './views.js' */

const TOKEN_KEY = 'agtsbx-token';

/** @type {?Session} */
let session = null;

// Actions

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
    session = new Session(token, bearer, () => signOut('The token is no longer valid.'));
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
