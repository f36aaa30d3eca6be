// Types that several modules share. The API's messages, `tabq.Run` and so on, come from the proto.

/** What an element can hold. Lists are flattened, and false, null and undefined are left out. */
type Content = Node | string | number | false | null | undefined | Content[];

/** An element's attributes. `onclick` and the like are listeners; absent values are left out. */
type Attributes = { style?: Partial<CSSStyleDeclaration>; [name: string]: unknown };

/** The element that a selector such as "a.button" makes. */
type ElementOf<Selector extends string> = Selector extends `${infer Tag}.${string}`
  ? ElementOf<Tag>
  : Selector extends keyof HTMLElementTagNameMap
    ? HTMLElementTagNameMap[Selector]
    : Selector extends keyof SVGElementTagNameMap
      ? SVGElementTagNameMap[Selector]
      : HTMLElement;

/** The parameters in the page's address. */
type Query = Record<string, string>;

/** A request's fields, which may be nested as in `{ settings: { epsilon: 0.1 } }`. */
type Fields = Record<string, unknown>;

/** A GET request: its path and its fields. */
type Resource = { path: string; fields?: Fields };

/** The least and the greatest of some numbers. */
type Extent = [low: number, high: number];

/** A column of an HTML table. A numeric one is set to the right. */
type Column<Row> = {
  title: string;
  content: (row: Row, index: number) => Content;
  numeric?: boolean;
};

/** A curve by episode, perhaps with an interval around it. */
type Line = Pick<tabq.Band, "episodes" | "mean"> & Partial<tabq.Band> & { name?: string };

/** What to draw on a grid. States are indices: row * width + column. */
type Scene = {
  grid: string[];
  colorOf?: (state: number) => string | undefined;
  headingOf?: (state: number) => string | undefined;
  textOf?: (state: number) => string;
  mistakes?: Set<number>;
  path?: number[];
  loop?: number[];
  chosen?: number;
};

/** A rectangle of a grid's cells. */
type Region = { top: number; left: number; rows: number; columns: number };

/** One way to show a policy: `main` is the large view, and `aside` goes beside it. */
type PolicyDisplay = {
  main: Content;
  aside: Content;
  canvas?: HTMLCanvasElement;
  show: (qTable: tabq.QTable, evaluation: tabq.Evaluation) => void;
};

/** What /openapi.json says of a message's field. */
type Property = { type?: string | string[]; description?: string; items?: Property };
