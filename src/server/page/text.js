// Values as text for people.

/** @import { Run } from './views.js' */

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
export function visible(text) {
  return text.replace(UNSEEN, (character) => ('\n\t'.includes(character) ? character : escaped(character)));
}

/** @param {string} word */
function shellQuoted(word) {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** @param {Run['command']} command */
export function commandLine(command) {
  const line = Array.isArray(command) ? command.map(shellQuoted).join(' ') : command;
  return line ? line.replace(UNSEEN, escaped) : '(no command recorded)';
}

/** @param {number} count @param {string} noun */
export function counted(count, noun) {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 60) return `${seconds.toFixed(1)} s`;
  return `${Math.floor(seconds / 60)} min ${Math.floor(seconds % 60)} s`;
}

/** Leaves out the date if it is today's. @param {string | undefined} time */
export function moment(time) {
  if (!time) return '';
  const date = new Date(time);
  const isToday = date.toDateString() === new Date().toDateString();
  return date.toLocaleString([], { dateStyle: isToday ? undefined : 'short', timeStyle: 'medium', hourCycle: 'h23' });
}

/** @param {unknown} error */
export function explanation(error) {
  return error instanceof Error ? error.message : String(error);
}
