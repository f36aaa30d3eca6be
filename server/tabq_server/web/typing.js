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
  const whole = tidied(text).replace(/ ?[,;]$/, "");
  if (whole.includes(";")) return partedBy(/ ?; ?/, whole);
  if (isOneNumberOrSeveral(whole, isWhole)) return [asOneNumber(whole, isWhole)];
  if (whole.includes(", ")) {
    /** @param {string} item */
    const isInDoubt = (item) => item.includes(",") && isOneNumberOrSeveral(item, isWhole);
    const items = partedBy(/ ?, /, whole);
    return items.map((item) => (isInDoubt(item) ? asOneNumber(item, isWhole) : item));
  }
  const separator = whole.includes(" ") ? " " : ",";
  const items = partedBy(separator, whole);
  const mayHaveDecimalCommas = separator === "," && !isWhole && !whole.includes(".");
  if (maySplitThousands(items) || (mayHaveDecimalCommas && maySplitDecimals(items))) {
    throw new Question(`Where does each number in ${whole} end? Put semicolons between them.`);
  }
  return items;
}

/**
 * Where something else parts the items, a comma within one belongs to its number. But no number
 * has a comma after its point.
 * @param {RegExp | string} separator
 * @param {string} text
 */
const partedBy = (separator, text) =>
  text
    .split(separator)
    .flatMap((item) => (/\..*,/.test(item) ? item.split(",") : item))
    .filter(Boolean);

/** @param {string} text @param {boolean} isWhole */
const isOneNumberOrSeveral = (text, isWhole) =>
  GROUPED.test(text) || (!isWhole && DECIMAL_COMMA.test(text));

/** It asks, unless a leading zero settles it. @param {string} text @param {boolean} isWhole */
function asOneNumber(text, isWhole) {
  if (LEADING_ZERO.test(text)) return text;
  const isDecimal = !isWhole && DECIMAL_COMMA.test(text);
  const one = isDecimal ? text.replace(",", ".") : text.replace(/[, ]/g, "");
  const several = text.split(/[, ]/).join(", ");
  throw new Question(`Is ${text} one number or several? Write ${one} or else ${several}`);
}

/** As in 1,500,2,500 or 10 000 20 000. @param {string[]} items */
const maySplitThousands = (items) =>
  items
    .slice(1)
    .some((next, index) => /^0\d/.test(next) || GROUPED.test(`${items[index]} ${next}`));

/** As in 1,5,2,5 or 0,1,0,5,1. @param {string[]} items */
function maySplitDecimals(items) {
  if (items.length < 3 || !items.every((item) => /^-?\d+%?$/.test(item))) return false;
  return items.length % 2 === 0 || items.slice(0, -1).some((item) => Number(item) === 0);
}

const QUOTED = '"(?:[^"]|"")*"'; // a quote within is doubled, as in CSV
const NAME = `${QUOTED}|[^=;,\\s][^=;,]*?`;
const VALUE = `${QUOTED}|[^;]*?`;
const END_OF_PAIR = ";[;\\s]*|,(?=[^,;=]+=)|$";
const FIRST_PAIR = new RegExp(`^\\s*(${NAME})\\s*=\\s*(${VALUE})\\s*(?:${END_OF_PAIR})`);
const ALL_QUOTED = new RegExp(`^${QUOTED}$`);
const NEEDS_QUOTES = /^["\s]|[;=]|\s$/;

/** @param {string} text */
const quoted = (text) => `"${text.replaceAll('"', '""')}"`;

/** @param {string} text */
const unquoted = (text) => (ALL_QUOTED.test(text) ? text.slice(1, -1).replaceAll('""', '"') : text);

/** Pairs such as `course=rl; note="a; b"`. @param {string} text @returns {Texts} */
export function pairsIn(text) {
  const pairs = [];
  let rest = text.replace(/^[;\s]+/, "");
  while (rest) {
    const match = rest.match(FIRST_PAIR);
    if (!match) throw new Question(`Write “${rest.split(";")[0].trim()}” as NAME=VALUE.`);
    const [pair, name, value] = match;
    pairs.push([unquoted(name), unquoted(value)]);
    rest = rest.slice(pair.length);
  }
  return Object.fromEntries(pairs);
}

/** The text from which `pairsIn` reads the same pairs. @param {Texts} pairs */
export function pairsAsText(pairs) {
  const texts = Object.entries(pairs).map(([name, value]) => {
    const left = NEEDS_QUOTES.test(name) || name.includes(",") ? quoted(name) : name;
    const right = NEEDS_QUOTES.test(value) ? quoted(value) : value;
    return `${left}=${right}`;
  });
  return texts.join("; ");
}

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
