// A world's optimal policy.

import { read } from "../answers.js";
import { worldLink } from "../components/links.js";
import { optimumView } from "../components/optimum.js";
import * as resources from "../resources.js";
import { dotted, heading } from "../widgets.js";

/** @param {string} key */
export function optimumPage(key) {
  const world = read(resources.world(key));
  const title = world.kind === "log" ? "The cautious policy" : "An optimal policy";
  const about = dotted(worldLink(world), `solved from the ${world.kind}, with no training`);
  return [heading(title, { about }), optimumView(world)];
}
