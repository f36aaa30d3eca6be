// What the API says of its own fields. Forms take their types and their help from it.

/**
 * A message's fields, by name.
 * @param {string} message
 * @param {OpenApi} [openApi]
 */
export const propertiesOf = (message, openApi) =>
  openApi?.components.schemas[message].properties ?? {};

/** @param {Property} [property] */
export const isWhole = (property) => property?.type === "integer";

/** Whether it takes nothing but numbers. @param {Property} property */
export function isNumeric({ type }) {
  const types = [type].flat().filter((one) => one !== "null");
  return types.every((one) => one === "number" || one === "integer");
}
