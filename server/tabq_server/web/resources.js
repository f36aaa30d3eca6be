// What pages read from the API, with each answer's type and how long it stays good for.

const LIVE = 400; // milliseconds, for what is being trained
const IDLE = 5000; // for what someone else may add to, resume or delete
const LARGEST_PAGE = 2000;
const UNFINISHED = ["queued", "running"];

/** @param {{status: string}} work A run or an experiment. */
export const isUnfinished = ({ status }) => UNFINISHED.includes(status);

/** A preset that isn't stored yet is known only by its name. @param {tabq.World} world */
export const keyOf = (world) => (world.create_time ? world.id : world.name);

/** @param {string} key A world's name or id. */
export const worldPath = (key) => `v1/worlds/${encodeURIComponent(key)}`;

/** @param {string | number} key An experiment's name or id. */
export const experimentPath = (key) => `v1/experiments/${encodeURIComponent(key)}`;

/** @returns {Resource<tabq.ListPresetsResponse>} */
export const presets = () => ({ path: "v1/presets" });

/** @param {string} name @returns {Resource<tabq.World>} */
export const preset = (name) => ({ path: worldPath(name) });

/** @returns {Resource<tabq.ListSettingsResponse>} */
export const settings = () => ({ path: "v1/settings" });

/** @returns {Resource<OpenApi>} */
export const openApi = () => ({ path: "openapi.json" });

/** @param {Fields} fields @returns {Resource<tabq.ListWorldsResponse>} */
export const worlds = (fields) => ({ path: "v1/worlds", fields, freshFor: () => IDLE });

/** @param {string} key @returns {Resource<tabq.World>} */
export const world = (key) => ({
  path: worldPath(key),
  fields: { with_picture: true },
  // A preset is stored when anyone trains on it. What is stored is checked only when the user
  // comes back to the window.
  freshFor: (answer) => (answer.create_time ? Infinity : IDLE),
});

/** @param {string} key @param {Fields} fields @returns {Resource<tabq.ListStatesResponse>} */
export const states = (key, fields) => ({ path: `${worldPath(key)}/states`, fields });

/** @param {string} key @param {Fields} fields @returns {Resource<tabq.ListTransitionsResponse>} */
export const transitions = (key, fields) => ({ path: `${worldPath(key)}/transitions`, fields });

/** @param {string} key @returns {Resource<tabq.RewardBound>} */
export const bound = (key) => ({ path: `${worldPath(key)}/bound` });

/** @param {string} key @returns {Resource<tabq.Solution>} */
export const solution = (key) => ({
  path: `${worldPath(key)}/solution`,
  fields: { omit_cells: true },
});

/** @param {string} key @returns {Resource<tabq.Chart>} */
export const optimalChart = (key) => ({ path: `${worldPath(key)}/chart` });

/** @param {string} key @param {Version} version @returns {Resource<tabq.Run>} */
export const bestRun = (key, version) => ({ path: `${worldPath(key)}/best`, version });

/** @param {Fields} fields @returns {Resource<tabq.ListExperimentsResponse>} */
export const experiments = (fields) => ({
  path: "v1/experiments",
  fields,
  freshFor: (page) => (page.experiments.some(isUnfinished) ? LIVE : IDLE),
});

/** @param {string | number} key @returns {Resource<tabq.Experiment>} */
export const experiment = (key) => ({
  path: experimentPath(key),
  freshFor: (answer) => (isUnfinished(answer) ? LIVE : IDLE),
});

/** @param {number} id @returns {Resource<tabq.Plan>} */
export const plan = (id) => ({ path: `${experimentPath(id)}/plan` });

/** @param {Fields} request As for Train. @returns {Resource<tabq.Plan>} */
export const planFor = (request) => ({ path: "v1/plan", body: request });

/**
 * @param {tabq.Experiment[]} compared
 * @param {Fields} fields
 * @returns {Resource<tabq.Summary>}
 */
export const summary = (compared, fields) => ({
  path: `${experimentPath(compared[0].id)}/summary`,
  fields: { others: compared.slice(1).map(({ id }) => id), ...fields },
  version: {
    mark: compared.map((one) => [one.status, one.succeeded_count, one.failed_count]).join(),
    isMoving: compared.some(isUnfinished),
  },
});

/**
 * A version for what changes whenever any of these trains.
 * @param {(tabq.Experiment | tabq.Run)[]} watched
 * @returns {Version}
 */
export const progressOf = (watched) => ({
  mark: watched.map((one) => [one.id, one.status, one.steps]).join(),
  isMoving: watched.some(isUnfinished),
});

/** @param {Fields} fields @param {Version} [version] @returns {Resource<tabq.ListRunsResponse>} */
export const runs = (fields, version) => ({ path: "v1/runs", fields, version });

/** @param {string} id @returns {Resource<tabq.Run>} */
export const run = (id) => ({
  path: `v1/runs/${encodeURIComponent(id)}`,
  freshFor: (answer) => (isUnfinished(answer) ? LIVE : IDLE),
});

/** @param {tabq.Run} of @param {string} token @returns {Resource<tabq.ListSnapshotsResponse>} */
export const snapshots = (of, token) => ({
  path: `v1/runs/${of.id}/snapshots`,
  fields: { page_size: LARGEST_PAGE, page_token: token },
  version: progressOf([of]),
  isComplete: (page) => Boolean(page.next_page_token),
});

/**
 * @template Answer
 * @param {string} name
 * @returns {(of: tabq.Run, fields: Fields) => Resource<Answer>}
 */
const partOfRun = (name) => (of, fields) => ({ path: `v1/runs/${of.id}/${name}`, fields });

/** @template Answer @typedef {ReturnType<typeof partOfRun<Answer>>} PartOfRun */

/** @type {PartOfRun<tabq.QTable>} */
export const qTable = partOfRun("qtable");
/** @type {PartOfRun<tabq.Evaluation>} */
export const evaluation = partOfRun("evaluation");
/** @type {PartOfRun<tabq.Chart>} */
export const chart = partOfRun("chart");
/** @type {PartOfRun<tabq.Episode>} */
export const episode = partOfRun("episode");
/** @type {PartOfRun<tabq.Curve>} */
export const curve = partOfRun("curve");
/** @type {PartOfRun<tabq.Explanation>} */
export const explanation = partOfRun("explain");

/** Whether only its user's client can step a world. @param {tabq.World} world */
export const isUsersSimulator = (world) => Boolean(world.simulator?.digest);
