// Several experiments on one world, with all their settings ranked together.

import { address } from "../address.js";
import { peek, read } from "../answers.js";
import { experimentLink, link, worldLink } from "../components/links.js";
import { summaryView } from "../components/summary.js";
import { fileName } from "../downloads.js";
import { worldName } from "../format.js";
import * as resources from "../resources.js";
import { dotted, empty, heading } from "../widgets.js";

export function comparisonPage() {
  const wanted = (address.query.experiments?.split(",") ?? []).map(resources.experiment);
  if (!wanted.length) {
    const advice = ["Tick some in ", link("experiments", "", "the list of experiments"), "."];
    return [heading("Experiments compared"), empty(advice)];
  }
  wanted.forEach(peek);
  const experiments = wanted.map(read);
  const world = read(resources.world(experiments[0].world));
  const name = fileName(worldName(world), "experiments", experiments.map(({ id }) => id).join());
  return [
    heading("Experiments compared", {
      about: dotted(worldLink(world), ...experiments.map(experimentLink)),
    }),
    summaryView(experiments, world, name),
  ];
}
