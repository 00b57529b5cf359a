// Written from the Rust types by `src/describe`. Do not edit.

export type Approval = {
  agent: string;
  approvalId: string;
  createdAt: Time;
  denialEndsTurn: boolean;
  diff?: string;
  expiresAt: Time;
  grants: Array<RuleGrant>;
  hookType: HookType;
  node?: StreamNodeTag;
  payload: HookPayload;
  projectDir: string;
  sandboxed: boolean;
  sessionId: string;
  tenant: TenantName;
  turnId?: string;
};

export type BackgroundTask = {
  description: string;
  taskId: string;
};

export type Backlog = {
  bytes: number;
  events: number;
};

export type ChangeCounts = {
  deletions: number;
  filesChanged: number;
  insertions: number;
};

export type ChangeFileStatus = "added" | "modified" | "deleted";

export type ChangedFile = {
  path: string;
  status: ChangeFileStatus;
};

export type ChangesResponse = {
  files: Array<ChangedFile>;
  overlapped: boolean;
  patch: string;
  truncated: boolean;
};

export type ConversationSummary = {
  conversationId: string;
  inUse: boolean;
  title: string;
  updatedAt: Time;
};

export type DiscoveryAgentDescriptor = {
  adapter: string;
  agentId: string;
  available: boolean;
  capabilities: DiscoveryCapabilities;
  displayName: string;
  models: Array<DiscoveryModel>;
  scannedAt: Time;
  unavailableReason?: string;
  version?: string;
};

export type DiscoveryCapabilities = {
  adoption: boolean;
  commands: boolean;
  contextInjection: boolean;
  cost: boolean;
  hooks: Array<HookType>;
  images: boolean;
  injectMidTurn: boolean;
  interrupt: boolean;
  modelSwitch: boolean;
  nativeCompression: boolean;
  nativeFork: boolean;
  nativeSession: boolean;
  proactiveOutput: boolean;
  quota: boolean;
  skillManagement: boolean;
  streaming: boolean;
  workflowRoles: Array<DiscoveryWorkflowRole>;
};

export type DiscoveryModel = {
  available: boolean;
  contextWindow?: number;
  displayName?: string;
  id: string;
};

export type DiscoveryWorkflowRole = "executor" | "worker";

export type Entry = StreamEvent & {
  pos: number;
};

export type ErrorCode = "errProtocolMismatch" | "errUnauthorized" | "errSessionNotInTenant" | "errTenantQuotaExceeded" | "errDeviceQuotaExceeded" | "errAgentUnavailable" | "errModelUnavailable" | "errSessionNotFound" | "errSessionTerminated" | "errSessionBusy" | "errCapabilityUnsupported" | "errHookResolveInvalid" | "errHookTimeout" | "errProjectNotFound" | "errProjectExists" | "errProjectHasActiveSessions" | "errSkillNotFound" | "errSkillScopeInvalid" | "errSkillInstallFailed" | "errWorktreeNotFound" | "errWorktreeHasChanges" | "errWorktreeInUse" | "errBranchNotMerged" | "errBranchInUse" | "errDocumentTooLarge" | "errDocumentPathDenied" | "errPolicyDenied" | "errDuplicateRequest" | "errInvalidParams" | "errInternal" | "errConflict" | "errNotFound";

export type Form = {
  createdAt: Time;
  expiresAt?: Time;
  extras: Record<string, unknown>;
  form: InteractionForm;
  requestId: string;
  sentToServer: boolean;
  sessionId: string;
  tenant: TenantName;
};

export type HookFiredParams = {
  at: Time;
  hookId: string;
  hookType: HookType;
  payload: HookPayload;
  sessionId: string;
  turnId?: string;
};

export type HookPayload = {
  command?: string;
  extra: Record<string, unknown>;
  filePath?: string;
  toolName: string;
  url?: string;
};

export type HookType = "pre_tool" | "pre_command" | "pre_file_write" | "pre_network";

export type InputAgentCommand = {
  argumentHint?: string;
  description: string;
  name: string;
};

export type InputQueuedTurn = {
  acceptedAt: Time;
  input: string;
  turnId: string;
};

export type InteractionChoice = {
  description?: string;
  label: string;
  value: string;
};

export type InteractionField = {
  allowOther?: boolean;
  defaultValue?: unknown;
  help?: string;
  key: string;
  label: string;
  name?: string;
  options?: Array<InteractionChoice>;
  placeholder?: string;
  required?: boolean;
  type: InteractionFieldType;
};

export type InteractionFieldType = "text" | "textarea" | "number" | "boolean" | "select" | "multiselect" | "date";

export type InteractionForm = {
  cancelLabel?: string;
  description?: string;
  fields?: Array<InteractionField>;
  metadata?: Record<string, unknown>;
  submitLabel?: string;
  title: string;
};

export type Link = {
  backlog: Backlog;
  lastError?: string;
  name: TenantName;
  nextAttemptAt?: Time;
  since: Time;
  state: LinkState;
  url: string;
};

export type LinkState = "connecting" | "connected" | "down" | "held";

export type Notification = {
  body: string;
  createdAt: Time;
  id: number;
  level: NotificationLevel;
  link: string | null;
  read: boolean;
  readAt: Time | null;
  source: string;
  title: string;
  waitsFor?: string;
};

export type NotificationLevel = "info" | "success" | "warning" | "error";

export type OwnedWorkflowOverview = {
  completedAt?: Time;
  createdAt: Time;
  edges: Array<WorkflowEdge>;
  error?: string;
  finalText?: string;
  mode: WorkflowMode;
  nodes: Array<WorkflowNodeState>;
  project?: string;
  projectDirs: Array<string>;
  resumable: boolean;
  reviews?: Array<WorkflowPastReview>;
  status: WorkflowStatus;
  tenant: TenantName;
  updatedAt: Time;
  workflowId: string;
};

export type Plan = {
  goal: string;
  reasoning: string;
  steps: Array<PlanStep>;
};

export type PlanGate = {
  gateId: string;
} & ({
  kind: "plan";
} | {
  index: number;
  kind: "step";
});

export type PlanRunConfig = {
  maxReplans?: number;
  replanOnFailure: boolean;
  requirePlanApproval: boolean;
  requireStepApproval: boolean;
};

export type PlanRunReport = {
  agent: string;
  config: PlanRunConfig;
  createdAt: Time;
  error?: string;
  gate?: PlanGate;
  goal: string;
  model: string;
  plan?: Plan;
  project: string;
  projectDir: string;
  replans: number;
  runId: string;
  sessionId: string;
  status: PlanRunStatus;
  steps?: Array<PlanStepReport>;
  summary?: string;
  updatedAt: Time;
};

export type PlanRunStatus = "PLANNING" | "AWAITING_PLAN_APPROVAL" | "EXECUTING" | "AWAITING_STEP_APPROVAL" | "COMPLETED" | "FAILED" | "CANCELLED";

export type PlanStep = {
  args?: unknown;
  dependsOn?: Array<number>;
  description: string;
  index: number;
  requiresApproval: boolean;
  toolName?: string;
};

export type PlanStepReport = {
  description: string;
  error?: string;
  index: number;
  result?: string;
  status: PlanStepStatus;
};

export type PlanStepStatus = "pending" | "running" | "completed" | "failed" | "cancelled";

export type Project = {
  branch?: string;
  createdAt: Time;
  git: boolean;
  name: string;
  path: string;
  projectId: string;
  remote?: string;
};

export type RenderElement = {
  attributes?: Array<[string, string]>;
  children: Array<RenderNode>;
  tag: string;
};

export type RenderNode = string | RenderElement;

export type Rule = {
  createdAt: Time;
  projectDir: string;
  ruleId: string;
  sessionId?: string;
  tenant: TenantName;
} & ({
  kind: "command";
  pattern: string;
} | {
  kind: "edits";
});

export type RuleGrant = {
  kind: "command";
  pattern: string;
} | {
  kind: "edits";
};

export type RunningTurn = {
  agent: string;
  model: string;
  project: string;
  sessionId: string;
  startedAt: Time;
  tenant: TenantName;
  turnId: string;
};

export type ScheduleConsent = {
  push: SchedulePush;
};

export type ScheduleOverlap = "skip" | "queue" | "allow";

export type ScheduleOverview = {
  consent: ScheduleConsent;
  createdAt: Time;
  enabled: boolean;
  id: string;
  lastRun?: ScheduledRun;
  lastRunAt?: Time;
  name: string;
  nextRunAt?: Time;
  nextRuns: Array<Time>;
  policy?: SchedulePolicy;
  projectDir?: string;
  target: ScheduleTarget;
  tenant: TenantName;
  tenantId: string;
  trigger: ScheduleTrigger;
  updatedAt: Time;
};

export type SchedulePolicy = {
  catchUp: boolean;
  maxRetries: number;
  overlap: ScheduleOverlap;
  timeoutMs?: number;
};

export type SchedulePush = "full" | "summary" | "status-only";

export type ScheduleRunKind = "session" | "workflow";

export type ScheduleRunStatus = "pending" | "running" | "success" | "failed" | "timeout" | "cancelled" | "skipped";

export type ScheduleTarget = {
  agent?: string;
  agentConfig?: Record<string, unknown>;
  model?: string;
  plan?: unknown;
  project: string;
  prompt?: string;
  runKind: ScheduleRunKind;
  skills?: Array<string>;
  worktree?: boolean;
};

export type ScheduleTrigger = {
  expr: string;
  kind: "cron";
  tz?: string;
} | {
  kind: "webhook";
  webhookToken: string | null;
} | {
  kind: "manual";
};

export type ScheduleTriggerKind = "cron" | "webhook" | "manual";

export type ScheduledRun = {
  branch?: string;
  error?: string;
  exitReason?: string;
  finishedAt?: Time;
  id: string;
  resultText?: string;
  scheduleId: string;
  sessionId?: string;
  startedAt?: Time;
  status: ScheduleRunStatus;
  transcriptPath?: string;
  triggerSource: ScheduleTriggerKind;
  usage?: Usage;
  workflowId?: string;
  worktreePath?: string;
};

export type Session = {
  agent: string;
  backgroundTasks: Array<BackgroundTask>;
  clientTag?: string;
  context?: SessionContextUse;
  conversationId?: string;
  createdAt: Time;
  currentTurnId?: string;
  lastActiveAt: Time;
  model: string;
  node?: StreamNodeTag;
  project: string;
  projectDir: string;
  queuedCount: number;
  sessionId: string;
  status: SessionStatus;
  tenant: TenantName;
  title?: string;
  verbosity: SessionVerbosity;
  waiting: boolean;
  worktreeId?: string;
};

export type SessionContextUse = {
  compactions: number;
  contextWindow?: number;
  usagePercent?: number;
  usedTokens?: number;
};

export type SessionRole = "system" | "user" | "assistant";

export type SessionStatus = "idle" | "running" | "paused" | "terminated";

export type SessionVerbosity = "final" | "messages" | "tools" | "trace";

export type Status = {
  deviceId: string;
  links: Array<Link>;
  pid: number;
  runningTurns: Array<RunningTurn>;
  startedAt: Time;
  version: string;
  waitingApprovals: number;
  waitingForms: number;
};

export type StreamEvent = {
  at: Time;
  final?: boolean;
  nodeId?: string;
  origin?: StreamOrigin;
  role?: string;
  sessionId: string;
  source?: StreamSource;
  turnId?: string;
  workflowId?: string;
} & ({
  delta: boolean;
  role: SessionRole;
  text: string;
  type: "message";
} | {
  text: string;
  type: "token";
} | {
  delta: boolean;
  text: string;
  type: "thinking";
} | {
  args: unknown;
  toolCallId: string;
  toolName: string;
  type: "tool_call";
} | {
  ok: boolean;
  output: unknown;
  toolCallId: string;
  toolName: string;
  type: "tool_result";
} | {
  changes?: ChangeCounts;
  reason?: string;
  status: StreamTurnStatus;
  text: string;
  type: "result";
  usage?: Usage;
} | {
  appCode?: ErrorCode;
  changes?: ChangeCounts;
  message: string;
  reason?: UsageRefusalReason;
  resetsAt?: Time;
  status: StreamTurnStatus;
  type: "error";
  usage?: Usage;
} | {
  attachments?: Array<string>;
  text: string;
  type: "input";
} | {
  bytes: number;
  type: "retract";
} | {
  speaker: SessionRole;
  text: string;
  type: "context";
} | {
  expiresAt: Time;
  hook: HookFiredParams;
  toolCallId: string | null;
  type: "approval";
} | {
  approved: boolean;
  hookId: string;
  outcome?: StreamSettlement;
  reason?: string;
  type: "verdict";
});

export type StreamNodeTag = {
  nodeId: string;
  role: string | null;
  workflowId: string;
};

export type StreamOrigin = "unsolicited";

export type StreamSettlement = "approved" | "denied" | "expired" | "withdrawn";

export type StreamSource = "cron" | "scheduled" | "heartbeat" | "background";

export type StreamTurnStatus = "completed" | "interrupted" | "aborted" | "failed" | "timeout";

export type TenantName = string;

export type Time = string;

export type Usage = {
  cachedInputTokens?: number;
  costUsd?: number;
  inputTokens: number;
  outputTokens: number;
};

export type UsageAgentQuota = {
  agentId: string;
  windows: Array<UsageQuotaWindow>;
};

export type UsageGetResponse = {
  groups?: Array<UsageGroup>;
  quotas: Array<UsageAgentQuota>;
  total: UsageTotal;
  truncated?: boolean;
};

export type UsageGroup = {
  cachedInputTokens?: number;
  costUsd?: number;
  inputTokens?: number;
  key: string;
  outputTokens?: number;
  turns: number;
};

export type UsageQuotaWindow = {
  minutes: number;
  resetsAt?: Time;
  usedPercent: number;
};

export type UsageRefusalReason = "quota" | "login" | "context";

export type UsageTotal = {
  cachedInputTokens?: number;
  costUsd?: number;
  inputTokens?: number;
  outputTokens?: number;
  turns: number;
};

export type WorkflowEdge = {
  from: string;
  label?: string;
  to: string;
};

export type WorkflowMode = "dag" | "graph" | "discussion";

export type WorkflowNodeResult = {
  status: StreamTurnStatus;
  text: string;
  usage: WorkflowNodeUsage;
};

export type WorkflowNodeState = {
  agent: string;
  completedAt?: Time;
  error?: string;
  iterations: number;
  model: string;
  nodeId: string;
  result?: WorkflowNodeResult;
  role?: string;
  sessionId?: string;
  startedAt?: Time;
  status: WorkflowNodeStatus;
  totalUsage?: Usage;
  turnId?: string;
};

export type WorkflowNodeStatus = "pending" | "running" | "completed" | "failed" | "skipped" | "cancelled";

export type WorkflowNodeUsage = {
  cachedInputTokens?: number;
  costUsd?: number;
  durationMs: number;
  inputTokens?: number;
  outputTokens?: number;
};

export type WorkflowPastReview = {
  approved: boolean;
  at: Time;
  feedback?: string;
  reviewer?: string;
};

export type WorkflowStatus = "queued" | "running" | "completed" | "failed" | "cancelled" | "timeout";
