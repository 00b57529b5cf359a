// The parts of docs/http-api.md that the console reads.

export type Level = "info" | "success" | "warning" | "error";

export interface Status {
  deviceId: string;
  version: string;
  startedAt: string;
  links: Link[];
  runningTurns: Turn[];
}

export interface Link {
  name: string;
  url: string;
  state: "connecting" | "connected" | "down" | "held";
  since: string;
  lastError?: string;
  backlog: { events: number; bytes: number };
}

export interface Turn {
  tenant: string;
  sessionId: string;
  turnId: string;
  agent: string;
  model: string;
  project: string;
  startedAt: string;
}

export interface Agent {
  agentId: string;
  displayName: string;
  available: boolean;
  unavailableReason?: string;
  version?: string;
  models: { id: string; displayName?: string; available: boolean }[];
  capabilities: { nativeCompression: boolean; commands: boolean; adoption: boolean };
}

export interface Project {
  projectId: string;
  name: string;
  path: string;
}

export interface Session {
  tenant: string;
  sessionId: string;
  title?: string;
  projectDir: string;
  worktreeId?: string;
  node?: NodeTag;
  waiting: boolean;
  backgroundTasks: { taskId: string; description: string }[];
  currentTurnId?: string;
  agent: string;
  model: string;
  status: "idle" | "running" | "paused" | "terminated";
  queuedCount: number;
  context?: { usagePercent?: number };
  clientTag?: string;
  lastActiveAt: string;
}

export interface Usage {
  inputTokens?: number;
  outputTokens?: number;
  costUsd?: number;
}

export type UsageTotal = Usage & { turns: number };

export interface UsageReport {
  total: UsageTotal;
  groups?: (UsageTotal & { key: string })[];
  quotas: { agentId: string; windows: { minutes: number; usedPercent: number; resetsAt?: string }[] }[];
}

export interface NodeTag {
  workflowId: string;
  nodeId: string;
}

export interface QueuedTurn {
  turnId: string;
  input: string;
}

export interface Command {
  name: string;
  description: string;
  argumentHint?: string;
}

export interface Conversation {
  conversationId: string;
  title: string;
  updatedAt: string;
  inUse: boolean;
}

export interface ChangeCounts {
  filesChanged: number;
  insertions: number;
  deletions: number;
}

export interface Changes {
  files: { path: string; status: string }[];
  patch: string;
  truncated: boolean;
  overlapped: boolean;
}

/** What `/api/render` makes of a text. */
export type Tree = string | { tag: keyof HTMLElementTagNameMap; attributes?: [string, string][]; children: Tree[] };

export type Grant = { kind: "command"; pattern: string } | { kind: "edits" };

export type Rule = Grant & { ruleId: string; tenant: string; projectDir: string; sessionId?: string };

export interface Payload {
  toolName: string;
  command?: string;
  filePath?: string;
  url?: string;
  extra: Record<string, unknown>;
}

export type Entry = { pos: number; sessionId: string; turnId?: string; at: string; source?: string } & (
  | { type: "input"; text: string; attachments?: string[] }
  | { type: "retract"; bytes: number }
  | { type: "context"; speaker: string; text: string }
  | { type: "message"; role: string; text: string; delta: boolean }
  | { type: "thinking"; text: string; delta: boolean }
  | { type: "tool_call"; toolName: string; toolCallId: string; args: unknown }
  | { type: "tool_result"; toolName: string; toolCallId: string; ok: boolean; output: unknown }
  | { type: "approval"; hook: { hookId: string; payload: Payload }; toolCallId?: string; expiresAt: string }
  | { type: "verdict"; hookId: string; approved: boolean; outcome?: string; reason?: string }
  | { type: "result"; status: string; text: string; usage?: Usage; reason?: string; changes?: ChangeCounts }
  | { type: "error"; status: string; message: string; usage?: Usage; resetsAt?: string; changes?: ChangeCounts }
);

export type EntryOf<Type> = Extract<Entry, { type: Type }>;

export interface Approval {
  approvalId: string;
  tenant: string;
  sessionId: string;
  createdAt: string;
  expiresAt: string;
  payload: Payload;
  agent: string;
  projectDir: string;
  node?: NodeTag;
  sandboxed: boolean;
  denialEndsTurn: boolean;
  diff?: string;
  grants: Grant[];
}

export interface Form {
  requestId: string;
  tenant: string;
  /** For a review, its workflow. */
  sessionId: string;
  createdAt: string;
  expiresAt?: string;
  sentToServer: boolean;
  form: {
    title: string;
    description?: string;
    submitLabel?: string;
    cancelLabel?: string;
    fields?: Field[];
    metadata?: { artifacts?: unknown };
  };
}

export interface Field {
  key: string;
  label: string;
  type: "text" | "textarea" | "number" | "boolean" | "select" | "multiselect" | "date";
  required?: boolean;
  help?: string;
  placeholder?: string;
  defaultValue?: string | number | boolean | string[];
  options?: { label: string; value: string; description?: string }[];
  allowOther?: boolean;
}

export interface PlanStep {
  index: number;
  description: string;
  requiresApproval?: boolean;
  toolName?: string;
  args?: unknown;
}

export interface RunSummary {
  runId: string;
  goal: string;
  status: string;
  config: { requireStepApproval?: boolean };
  sessionId: string;
  agent: string;
  model: string;
  projectDir: string;
  replans: number;
  createdAt: string;
  updatedAt: string;
  gate?: Gate;
}

export interface Run extends RunSummary {
  plan?: { reasoning?: string; steps: PlanStep[] };
  steps: RunStep[];
  summary?: string;
  error?: string;
}

export interface RunStep {
  index: number;
  description: string;
  status: string;
  result?: string;
  error?: string;
}

export interface Gate {
  gateId: string;
  kind: "plan" | "step";
  index?: number;
}

export interface Notice {
  id: number;
  source: string;
  level: Level;
  title: string;
  body: string | null;
  link: string | null;
  read: boolean;
  createdAt: string;
}

export interface Workflow {
  tenant: string;
  workflowId: string;
  status: string;
  mode: "dag" | "graph" | "discussion";
  nodes: WorkflowNode[];
  edges: Edge[];
  projectDirs: string[];
  reviews?: { approved: boolean; feedback?: string; reviewer?: string; at: string }[];
  createdAt: string;
  completedAt?: string;
  error?: string;
  finalText?: string;
}

export interface WorkflowNode {
  nodeId: string;
  status: string;
  agent: string;
  model: string;
  role?: string;
  sessionId?: string;
  startedAt?: string;
  completedAt?: string;
  error?: string;
  result?: { text?: string; usage?: Usage };
  iterations?: number;
  totalUsage?: Usage;
}

export interface Edge {
  from: string;
  to: string;
  label?: string;
}

export interface Schedule {
  tenant: string;
  id: string;
  name: string;
  enabled: boolean;
  trigger: { kind: "cron"; expr: string; tz?: string } | { kind: "webhook" | "manual" };
  target: {
    runKind?: "session" | "workflow";
    project: string;
    worktree?: boolean;
    agent?: string;
    model?: string;
    prompt?: string;
  };
  consent: { push?: "full" | "summary" | "status-only" };
  lastRunAt?: string;
  nextRunAt?: string;
  nextRuns: string[];
  lastRun?: ScheduleRun;
  projectDir?: string;
}

export interface ScheduleRun {
  id: string;
  triggerSource: string;
  status: string;
  sessionId?: string;
  workflowId?: string;
  startedAt?: string;
  finishedAt?: string;
  exitReason?: string;
  error?: string;
  resultText?: string;
  usage?: Usage;
  branch?: string;
  worktreePath?: string;
}
