// Types that several modules share. The API's messages, `tabq.Run` and so on, come from the proto.

/** What a view returns. Lists are flattened, and false, null and undefined are left out. */
type Content =
  | import("./view.js").Tag
  | import("./view.js").Keyed
  | import("./view.js").Use
  | string
  | number
  | false
  | null
  | undefined
  | Content[];

/** An element's attributes. `onclick` and the like are listeners; absent values are left out. */
type Attributes = {
  class?: string | false;
  style?: Record<string, string | number>;
  /** Called after every drawing, once the element is in the document. */
  afterDraw?(element: Element): void;
  [name: string]: unknown;
};

/** Starts a component, and returns its view. */
type Setup<Props> = (props: Props, gone: AbortSignal) => (props: Props) => Content;

/** Texts by name: the parameters in the page's address, or what a form's fields hold. */
type Texts = Record<string, string>;

/** A request's fields, which may be nested as in `{ settings: { epsilon: 0.1 } }`. */
type Fields = Record<string, unknown>;

/** A request that changes nothing, and when its answer has to be fetched again. */
type Resource<Answer> = {
  path: string;
  fields?: Fields;
  /** With one, it is sent as a POST. */
  body?: Fields;
  /** For an answer that can change by itself: how many milliseconds it stays good for. */
  freshFor?(answer: Answer): number;
  /** Whenever this is another, so may the answer be. */
  version?: Version;
  /** Whether further training leaves this answer as it is, until the training ends. */
  isComplete?(answer: Answer): boolean;
};

/**
 * How far something has come. While it is moving no answer could keep up, so the last one will do.
 * Once it rests, only an answer that was asked for at this mark is shown.
 */
type Version = { mark: string; isMoving?: boolean };

/** A setting's value. */
type Value = tabq.Settings[string];

/** The least and the greatest of some numbers. */
type Extent = [low: number, high: number];

/** A colour, with the one in which to write on it. */
type Paint = { color: string; ink: string };

/** A column of an HTML table. A numeric one is set to the right. */
type Column<Row> = {
  title: Content;
  content: (row: Row, index: number) => Content;
  numeric?: boolean;
  /** The windows that have it, if not all do. */
  only?: "wide" | "narrow";
};

/** A curve, perhaps with an interval around it. `at` has each point's episode or steps. */
type Line = { at: number[]; mean: number[]; name?: string } & Partial<
  Pick<tabq.Band, "low" | "high" | "run_count" | "point_size">
>;

/** What to draw on a grid. States are indices: row * width + column. */
type Scene = {
  grid: string[];
  thinWalls?: string[];
  paintOf?: (state: number) => Paint | undefined;
  headingOf?: (state: number) => string | undefined;
  textOf?: (state: number) => string;
  mistakes?: Set<number>;
  path?: number[];
  loop?: number[];
  chosen?: number;
};

/** A rectangle of a grid's cells. */
type Region = { top: number; left: number; rows: number; columns: number };

/** What is known of a policy's scores: all of a run's or an evaluation's, or only a few. */
type Scores = Partial<tabq.Run & tabq.Evaluation>;

/** The part of /openapi.json that forms use. */
type OpenApi = {
  components: { schemas: Record<string, { properties: Record<string, Property> }> };
};

/** An element's size in pixels, and that of its font. */
type Size = { width: number; height: number; em: number };

/** What /openapi.json says of a message's field. */
type Property = { type?: string | string[]; description?: string; items?: Property };
