// The form that starts an experiment.

import { go } from "../address.js";
import { keyOf, post } from "../api.js";
import { fill, h } from "../dom.js";
import { counted, number } from "../format.js";
import { action, field } from "../widgets.js";
import { snapshotInterval, usualEpisodes } from "./budget.js";
import { more, parsed, propertiesOf, schemaField } from "./forms.js";

const FIRST = ["algorithm", "learning_rate", "discount", "epsilon", "episodes"];

export async function startTraining(request) {
  const experiment = await post("v1/experiments", request);
  go("experiments", experiment.id);
}

export async function trainForm(world) {
  const [properties, own] = [await propertiesOf("Settings"), await propertiesOf("TrainRequest")];
  const names = Object.keys(properties);
  const filledIn = { algorithm: "q_learning", episodes: usualEpisodes(world) };
  const fieldFor = (name) =>
    schemaField(name, properties[name], {
      value: filledIn[name],
      placeholder: world.suggested[name] ?? "automatic",
    });
  const runs = h("input", { type: "number", name: "runs", min: 1, value: 10, required: true });
  const plan = h("p.muted.grow", { role: "status" });
  const train = () => startTraining({ world: keyOf(world), ...request() });
  const [submit, outlet] = action("Train", train, "primary");
  const form = h(
    "form.stack",
    { oninput: describe },
    h("div.fields", FIRST.map(fieldFor), field("Runs", runs, "How many seeds each setting gets.")),
    h(
      "small",
      "To compare settings, tick several or list values, as in 0.1, 0.5.",
      !world.suggested.episodes && " With no episodes, one setting trains until it is optimal.",
    ),
    more("More settings", [
      ["name", "seed"].map((name) => schemaField(name, own[name])),
      names.filter((name) => !FIRST.includes(name)).map(fieldFor),
    ]),
    h("div.row", submit, plan, outlet),
  );

  function request() {
    const data = new FormData(form);
    const [settings, sweep] = [{}, {}];
    for (const name of names) {
      const values = (
        data
          .getAll(name)
          .join()
          .match(/[^\s,;]+/g) ?? []
      ).map(parsed);
      if (values.length > 1) sweep[name] = values;
      else if (values.length) [settings[name]] = values;
    }
    const chosen = { ...settings, ...sweep };
    const overruled = "steps" in chosen || chosen.until_optimal === true;
    const episodes = chosen.episodes ?? (overruled ? 0 : world.suggested.episodes);
    if (!("snapshot_every" in chosen)) {
      const longest = Math.max(...[episodes].flat());
      settings.snapshot_every = snapshotInterval(world, longest, combinations(sweep) * runs.value);
    }
    const [name, seed] = [data.get("name"), data.get("seed").trim() || undefined];
    return { settings, sweep, runs: Number(runs.value), name, seed };
  }

  function describe() {
    const { settings, sweep, runs: seeds } = request();
    const [count, every] = [combinations(sweep), settings.snapshot_every];
    fill(
      plan,
      count > 1 && `${number(count)} settings × ${counted(seeds, "seed")} = `,
      counted(count * seeds, "run"),
      every === 0 && ", keeping the first and the last table",
      every > 0 && `, with a snapshot every ${every > 1 ? counted(every, "episode") : "episode"}`,
    );
  }

  describe();
  return form;
}

const combinations = (sweep) =>
  Object.values(sweep).reduce((count, { length }) => count * length, 1);
