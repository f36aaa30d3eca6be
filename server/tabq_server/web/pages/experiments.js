// All experiments.

import { experimentList } from "../components/experiment-list.js";
import { card, heading } from "../widgets.js";

const PAGE_SIZE = 20;

export const experimentsPage = () => [
  heading("Experiments"),
  card(null, experimentList(PAGE_SIZE)),
];
