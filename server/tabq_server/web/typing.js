// Numbers and lists as people type them. What could mean two things gets a question, not a guess.

/** What to ask the user about a field. */
export class Question extends Error {}

const NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;
const GROUPED = /^-?[1-9]\d{0,2}([, ]\d{3})+(\.\d+)?$/; // 1,500 or 10 000
const GROUPED_BY_POINTS = /^-?[1-9]\d{0,2}(\.\d{3})+$/; // 1.500
const DECIMAL_COMMA = /^-?\d+,\d+%?$/; // 0,1
const LEADING_ZERO = /[, ]0\d/; // no number in a list is written as 04 or 000

/** @param {string} text */
const tidied = (text) =>
  text.trim().replace(/[−–]/g, "-").replace(/\s+/g, " ").replaceAll(" %", "%");

/**
 * With no marks between thousands, and a point for decimals.
 * @param {string} word
 * @param {boolean} isWhole
 */
function withoutMarks(word, isWhole) {
  if (isWhole && GROUPED_BY_POINTS.test(word)) return word.replaceAll(".", "");
  const [together, decimal] = [word.replace(/[, ]/g, ""), word.replace(",", ".")];
  if (!GROUPED.test(word)) return DECIMAL_COMMA.test(word) ? decimal : word;
  if (isWhole || !DECIMAL_COMMA.test(word)) return together;
  throw new Question(`Is ${word} meant as ${together} or as ${decimal}?`);
}

/**
 * One number, or undefined if the text isn't meant as one. It may have a decimal comma, commas or
 * spaces between thousands, or a percent sign.
 * @param {string} text
 * @param {boolean} isWhole Whether only a whole number will do.
 */
export function numberIn(text, isWhole) {
  const word = tidied(text);
  const plain = withoutMarks(word, isWhole);
  const digits = plain.replace(/%$/, "");
  if (!NUMBER.test(digits)) return undefined;
  const value = digits === plain ? Number(digits) : Number((Number(digits) / 100).toPrecision(15));
  if (!Number.isFinite(value)) throw new Question(`${word} is too large.`);
  if (isWhole && !Number.isInteger(value)) throw new Question(`${word} isn't a whole number.`);
  return value;
}

/** The same, where nothing else will do. @param {string} text @param {boolean} isWhole */
export function requiredNumber(text, isWhole) {
  const value = numberIn(text, isWhole);
  if (value !== undefined) return value;
  const example = isWhole ? "500" : "0.25";
  throw new Question(`“${text.trim()}” isn't a number, such as ${example}.`);
}

/**
 * The items of a list of numbers, such as "0.1, 0.5", "0,1; 0,5" or "1,2,3".
 * @param {string} text
 * @param {boolean} isWhole
 */
export function itemsIn(text, isWhole) {
  const whole = tidied(text);
  if (isOneNumberOrSeveral(whole, isWhole)) {
    if (LEADING_ZERO.test(whole)) return [whole];
    const isDecimal = !isWhole && DECIMAL_COMMA.test(whole);
    const one = isDecimal ? whole.replace(",", ".") : whole.replace(/[, ]/g, "");
    const several = whole.split(/[, ]/).join(", ");
    throw new Question(`Is ${whole} one number or several? Write ${one} or else ${several}`);
  }
  // Where something else parts the items, a comma within one belongs to its number.
  const separator = [/ ?; ?/, / ?, /, / /].find((mark) => mark.test(whole)) ?? ",";
  const items = whole.replace(/[,;]$/, "").split(separator);
  // But no number has a comma after its point.
  return items.flatMap((item) => (/\..*,/.test(item) ? item.split(",") : item)).filter(Boolean);
}

/** @param {string} text @param {boolean} isWhole */
const isOneNumberOrSeveral = (text, isWhole) =>
  GROUPED.test(text) || (!isWhole && DECIMAL_COMMA.test(text));

/** Pairs such as "course=rl; week=3". @param {string} text @returns {Texts} */
export function pairsIn(text) {
  const pairs = text.split(/;|,(?=[^,;=]+=)/).filter((pair) => pair.trim());
  return Object.fromEntries(
    pairs.map((pair) => {
      const [, name, value] = pair.match(/^\s*([^=\s][^=]*?)\s*=\s*(.*?)\s*$/) ?? [];
      if (name === undefined) throw new Question(`Write “${pair.trim()}” as NAME=VALUE.`);
      return [name, value];
    }),
  );
}

/** @param {Texts} pairs */
export const pairsAsText = (pairs) =>
  Object.entries(pairs)
    .map((pair) => pair.join("="))
    .join("; ");

/**
 * Read some of a form's fields. Those that are blank are left out.
 * @template Result
 * @param {string[]} names
 * @param {Texts} texts
 * @param {(text: string, name: string) => Result} readOne It may throw a Question.
 * @returns {{values: Record<string, Result>, questions: Texts}}
 */
export function readFields(names, texts, readOne) {
  /** @type {Record<string, Result>} */
  const values = {};
  /** @type {Texts} */
  const questions = {};
  for (const name of names.filter((name) => texts[name]?.trim())) {
    try {
      values[name] = readOne(texts[name].trim(), name);
    } catch (error) {
      if (!(error instanceof Question)) throw error;
      questions[name] = error.message;
    }
  }
  return { values, questions };
}
