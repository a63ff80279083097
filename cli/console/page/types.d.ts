// What the routes answer, as far as the page reads it, and what the modules hand each other.
// Only the type checker reads this file. Times are RFC 3339, and durations seconds.

declare global {
  const Chart: typeof import("chart.js").Chart;
}

type Figure = number | null;

export interface Overview {
  mode: "cluster" | "run";
  name: string;
  host: string;
  now: string;
  stale: string | null;
  hosts: Host[];
  groups: Group[];
  streams: Stream[];
  events: ClusterEvent[];
  dashboards: Dashboard[];
}

export interface Host {
  name: string;
  state: "up" | "down";
  leader: boolean;
  drained: boolean;
  coordinator_pid: Figure;
  store_bytes: Figure;
  restarts: Figure;
  logs: { log: string; trouble: string | null; dropped: Figure }[] | null;
  workers: { name: string; pid: Figure; restarts: Figure; given_up: boolean | null }[];
}

export interface Group {
  name: string;
  state: "starting" | "running" | "stopped" | "finished" | "failed";
  error: string | null;
  parallelism: Figure;
  state_bytes: Figure;
  inputs: { name: string; read: Figure; rejected: Figure; rate: Figure }[];
  stages: { name: string; instances: number }[];
  instances: Instance[];
  links: Link[];
  reads: { stream: string; group: string; input: string; lag: Figure }[];
}

export interface Instance {
  stage: string;
  index: number;
  host: string | null;
  worker: string | null;
  pid: Figure;
  clock: string | null;
  tuples_in: Figure;
  tuples_out: Figure;
  refused: Figure;
  dropped: Figure;
  waiting_for: string | null;
  rate_in: Figure;
  rate_out: Figure;
  lag: Figure;
  backpressure: Figure;
}

export interface Link {
  name: string;
  from: string;
  to: string;
  dispatch: string;
  tuples: Figure;
  rate: Figure;
  kept_bytes: Figure;
  backpressure: Figure;
  lag: Figure;
}

export interface ClusterEvent {
  time: string;
  host: string;
  kind: string;
  subject: string;
  message: string;
  trouble: boolean;
}

export interface Column {
  name: string;
  type: string;
}

export interface Stream {
  name: string;
  group: string;
  kind: "stream" | "periodic" | "changes";
  key: string[] | null;
  /** Seconds between the results of a periodic query. */
  slide?: number | null;
  columns: Column[] | null;
  main: boolean;
}

export interface Dashboard {
  name: string;
  title: string | null;
  charts: {
    name: string;
    title: string | null;
    stream: string;
    type: string | null;
    x: string | null;
    y: string[];
    by: string | null;
    rows: Figure;
  }[];
}

export type Value = string | number | boolean | null;
export type Row = Value[];

export interface Rows {
  columns: Column[] | null;
  rows: Row[];
  cursor: string;
  skipped: number;
  gap: boolean;
  reset: boolean;
  ended: boolean;
  error: string | null;
}

export interface Rejects {
  rejects: {
    stream?: string;
    source?: string;
    position?: number | string;
    reason?: string;
    text?: string;
  }[];
  errors: string[];
  pending: boolean;
}

export interface Replication {
  sources: {
    name: string;
    slot: string;
    capture: string;
    distribution: string;
    lag_bytes: Figure;
    retained_bytes: Figure;
    error: string | null;
    subscriptions: { name: string; phase: string | null; problem: string | null }[];
  }[];
  targets: { target: string; reachable: 0 | 1 | null; exceptions: Figure; error: string | null }[];
  exceptions: {
    id: number;
    target: string;
    table: string;
    operation: string;
    key: string;
    time: string;
    row: string | null;
    error: string | null;
  }[];
  pending: boolean;
}

/** All that is known of the cluster. `trends` has each group's recent rates, oldest first. */
export interface World {
  overview: Overview;
  replication: Replication | null;
  trends: Map<string, number[]>;
}

/** One tab's content. It is updated at every poll, and at every change of the URL. */
export interface View {
  element: HTMLElement;
  update(world: World, place: URLSearchParams): void;
  destroy?(): void;
}

/** How a user or a dashboard asked to see a stream. What is null is the page's to choose. */
export interface Wish {
  type: string | null;
  x: string | null;
  y: string[] | null;
  by: string[] | null;
  rows: Figure;
  find: string;
}

/** A wish made whole, with columns by number. */
export interface Choice {
  type: "table" | "changes" | "line" | "bar";
  x: number;
  y: number[];
  by: number[];
}

/** Rows, and what they mean. A relation has `contents` besides its changes. */
export interface Sample {
  kind: Stream["kind"];
  slide: number | null;
  columns: Column[];
  key: number[];
  rows: Row[];
  contents: Row[] | null;
  /** Whether the last period of a periodic query may have more rows than these. */
  cut: boolean;
}

export interface Point {
  x: number;
  y: number | null;
}

/** What a chart draws. With `labels`, a point's x is the number of its label. */
export interface Drawing {
  series: { name: string; points: Point[] }[];
  labels: string[] | null;
  notes: string[];
}

export type Tone = "good" | "warn" | "bad" | "idle";
export type Content = Node | string | false | null | undefined | Content[];
