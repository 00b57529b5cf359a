PRAGMA foreign_keys = OFF;
PRAGMA auto_vacuum = INCREMENTAL;
BEGIN TRANSACTION;
CREATE TABLE audit (
    id      INTEGER PRIMARY KEY,
    tenant  TEXT NOT NULL REFERENCES tenants (name) ON DELETE CASCADE ON UPDATE CASCADE,
    denied  INTEGER NOT NULL,
    place   INTEGER NOT NULL, -- counts the entries of its ring
    at      INTEGER NOT NULL,
    method  TEXT NOT NULL,
    subject TEXT,
    code    TEXT,
    detail  TEXT
) STRICT;
INSERT INTO "audit" VALUES(1,'work',0,1,1798512629930,'project.create','name=shop',NULL,NULL);
INSERT INTO "audit" VALUES(2,'work',0,2,1798512629934,'env.set','name=SHOP_TOKEN',NULL,NULL);
INSERT INTO "audit" VALUES(3,'work',0,3,1798512629986,'skill.install','projectId=proj_6aef893c2b38419091b76e6285428d87 agent=claude-code name=tea',NULL,NULL);
INSERT INTO "audit" VALUES(4,'work',0,4,1798512630006,'session.create','project=proj_6aef893c2b38419091b76e6285428d87 agent=claude-code',NULL,NULL);
INSERT INTO "audit" VALUES(5,'work',0,5,1798512630021,'session.create','project=proj_6aef893c2b38419091b76e6285428d87 agent=claude-code',NULL,NULL);
INSERT INTO "audit" VALUES(6,'work',0,6,1798512630040,'session.create','project=proj_6aef893c2b38419091b76e6285428d87 agent=claude-code',NULL,NULL);
INSERT INTO "audit" VALUES(7,'work',0,7,1798512630055,'session.send','sessionId=ses_326ddac520c74dfd86aebaeca9368cfc',NULL,NULL);
INSERT INTO "audit" VALUES(8,'work',0,8,1798512630063,'session.events','sessionId=ses_326ddac520c74dfd86aebaeca9368cfc',NULL,NULL);
INSERT INTO "audit" VALUES(9,'work',0,9,1798512630119,'session.events','sessionId=ses_326ddac520c74dfd86aebaeca9368cfc',NULL,NULL);
INSERT INTO "audit" VALUES(10,'work',0,10,1798512630138,'session.inject','sessionId=ses_326ddac520c74dfd86aebaeca9368cfc',NULL,NULL);
INSERT INTO "audit" VALUES(11,'work',0,11,1798512630170,'session.terminate','sessionId=ses_d74456876b224ea29627d8d79c33e824',NULL,NULL);
INSERT INTO "audit" VALUES(12,'work',0,12,1798512630190,'session.send','sessionId=ses_ead39b019b814c69b22b7ea19661d94b',NULL,NULL);
INSERT INTO "audit" VALUES(13,'work',0,13,1798512630196,'session.send','sessionId=ses_ead39b019b814c69b22b7ea19661d94b',NULL,NULL);
INSERT INTO "audit" VALUES(14,'work',0,14,1798512630202,'session.events','sessionId=ses_ead39b019b814c69b22b7ea19661d94b',NULL,NULL);
INSERT INTO "audit" VALUES(15,'work',0,15,1798512630266,'session.events','sessionId=ses_ead39b019b814c69b22b7ea19661d94b',NULL,NULL);
INSERT INTO "audit" VALUES(16,'work',0,16,1798512630286,'workflow.run','project=proj_6aef893c2b38419091b76e6285428d87',NULL,NULL);
INSERT INTO "audit" VALUES(17,'work',0,17,1798512630292,'session.list',NULL,NULL,NULL);
INSERT INTO "audit" VALUES(18,'work',0,18,1798512630356,'session.list',NULL,NULL,NULL);
INSERT INTO "audit" VALUES(19,'work',0,19,1798512630414,'session.list',NULL,NULL,NULL);
INSERT INTO "audit" VALUES(20,'work',0,20,1798512630473,'session.list',NULL,NULL,NULL);
INSERT INTO "audit" VALUES(21,'work',0,21,1798512630530,'session.list',NULL,NULL,NULL);
INSERT INTO "audit" VALUES(22,'work',0,22,1798512630550,'schedule.create','name=yearly',NULL,NULL);
INSERT INTO "audit" VALUES(23,'work',0,23,1798512630575,'schedule.trigger','scheduleId=sch_bff75c8a718b454db0736249093509d7',NULL,NULL);
INSERT INTO "audit" VALUES(24,'work',0,24,1798512630576,'run.get','runId=run_2dbf7fe8367c476bbc9662bb74ca968b',NULL,NULL);
INSERT INTO "audit" VALUES(25,'work',0,25,1798512630633,'run.get','runId=run_2dbf7fe8367c476bbc9662bb74ca968b',NULL,NULL);
INSERT INTO "audit" VALUES(26,'work',0,26,1798512630690,'run.get','runId=run_2dbf7fe8367c476bbc9662bb74ca968b',NULL,NULL);
INSERT INTO "audit" VALUES(27,'work',0,27,1798512630742,'run.get','runId=run_2dbf7fe8367c476bbc9662bb74ca968b',NULL,NULL);
CREATE TABLE chat_streams (
    turn      TEXT PRIMARY KEY,
    session   INTEGER NOT NULL REFERENCES sessions (key) ON DELETE CASCADE,
    after_pos INTEGER NOT NULL, -- the transcript holds nothing of the turn up to here
    opened    INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE TABLE conversations (
    session      INTEGER PRIMARY KEY REFERENCES sessions (key) ON DELETE CASCADE,
    instructions TEXT NOT NULL,
    native_id    TEXT,
    digest       TEXT NOT NULL DEFAULT '',  -- stands in for the transcript up to digest_upto
    digest_upto  INTEGER NOT NULL DEFAULT 0
) STRICT;
INSERT INTO "conversations" VALUES(1,'','5b2e421b-771f-4d86-856a-6311199b7ae2','',0);
INSERT INTO "conversations" VALUES(2,'','061ef822-5798-4a25-8bcc-414b9a59791d','',0);
INSERT INTO "conversations" VALUES(3,'',NULL,'',0);
INSERT INTO "conversations" VALUES(5,'You are the node "a" of a workflow.
Role: n/a
Project: proj_6aef893c2b38419091b76e6285428d87
Working directory: {{root}}/projects/shop','89e10143-e6c5-44d7-9ab2-684066c4c0e2','',0);
INSERT INTO "conversations" VALUES(6,'You are the node "b" of a workflow.
Role: n/a
Project: proj_6aef893c2b38419091b76e6285428d87
Working directory: {{root}}/projects/shop','ec088170-67a2-445d-86cb-61443f66598b','',0);
INSERT INTO "conversations" VALUES(8,'','99d42efd-6c2c-4b38-b9cd-882f45c50794','',0);
INSERT INTO "conversations" VALUES(9,'',NULL,'',0);
CREATE TABLE errands (
    id      TEXT PRIMARY KEY,
    session INTEGER NOT NULL REFERENCES sessions (key) ON DELETE CASCADE,
    task    TEXT NOT NULL
) STRICT;
CREATE TABLE events (
    pos       INTEGER PRIMARY KEY,
    log       INTEGER NOT NULL REFERENCES logs (id) ON DELETE CASCADE,
    seq       INTEGER, -- null for what only the local transcript holds
    end_bytes INTEGER, -- logs.bytes just after this event
    kind      TEXT NOT NULL,
    body      TEXT NOT NULL
) STRICT;
INSERT INTO "events" VALUES(1,1,NULL,NULL,'input','{"sessionId":"ses_326ddac520c74dfd86aebaeca9368cfc","turnId":"turn_6cdabd7ee028461da485043d8cd0a9dd","at":"2026-12-29T02:50:30.043Z","type":"input","text":"Remember the number 4319"}');
INSERT INTO "events" VALUES(2,1,0,197,'message','{"sessionId":"ses_326ddac520c74dfd86aebaeca9368cfc","turnId":"turn_6cdabd7ee028461da485043d8cd0a9dd","at":"2026-12-29T02:50:30.086Z","type":"message","role":"assistant","text":"Noted","delta":true}');
INSERT INTO "events" VALUES(3,1,1,441,'result','{"sessionId":"ses_326ddac520c74dfd86aebaeca9368cfc","turnId":"turn_6cdabd7ee028461da485043d8cd0a9dd","at":"2026-12-29T02:50:30.086Z","type":"result","text":"Noted","usage":{"inputTokens":120,"outputTokens":30},"status":"completed","final":true}');
INSERT INTO "events" VALUES(4,2,NULL,NULL,'input','{"sessionId":"ses_ead39b019b814c69b22b7ea19661d94b","turnId":"turn_d1d8489c34534d5ea55e1d154e0b0575","at":"2026-12-29T02:50:30.172Z","type":"input","text":"Take your time"}');
INSERT INTO "events" VALUES(5,2,0,200,'message','{"sessionId":"ses_ead39b019b814c69b22b7ea19661d94b","turnId":"turn_d1d8489c34534d5ea55e1d154e0b0575","at":"2026-12-29T02:50:30.227Z","type":"message","role":"assistant","text":"Half way","delta":true}');
INSERT INTO "events" VALUES(6,4,0,134,'workflow.status','{"status":"queued","timestamp":"2026-12-29T02:50:30.282Z","type":"workflow.status","workflowId":"wf_24d11df5c1614648b5daa985132eb085"}');
INSERT INTO "events" VALUES(7,4,1,269,'workflow.status','{"status":"running","timestamp":"2026-12-29T02:50:30.282Z","type":"workflow.status","workflowId":"wf_24d11df5c1614648b5daa985132eb085"}');
INSERT INTO "events" VALUES(8,4,2,579,'node.status','{"agent":"claude-code","model":"default","nodeId":"a","payload":{"iteration":1},"sessionId":"ses_78e024ad68a9450784b99452d65d7ec6","status":"running","timestamp":"2026-12-29T02:50:30.321Z","turnId":"turn_0338dc28ddd94ebbaa81bb81318d06fd","type":"node.status","workflowId":"wf_24d11df5c1614648b5daa985132eb085"}');
INSERT INTO "events" VALUES(9,5,NULL,NULL,'input','{"sessionId":"ses_78e024ad68a9450784b99452d65d7ec6","turnId":"turn_0338dc28ddd94ebbaa81bb81318d06fd","at":"2026-12-29T02:50:30.330Z","workflowId":"wf_24d11df5c1614648b5daa985132eb085","nodeId":"a","type":"input","text":"Draft a letter"}');
INSERT INTO "events" VALUES(10,5,0,263,'message','{"sessionId":"ses_78e024ad68a9450784b99452d65d7ec6","turnId":"turn_0338dc28ddd94ebbaa81bb81318d06fd","at":"2026-12-29T02:50:30.380Z","workflowId":"wf_24d11df5c1614648b5daa985132eb085","nodeId":"a","type":"message","role":"assistant","text":"A draft","delta":true}');
INSERT INTO "events" VALUES(11,5,1,573,'result','{"sessionId":"ses_78e024ad68a9450784b99452d65d7ec6","turnId":"turn_0338dc28ddd94ebbaa81bb81318d06fd","at":"2026-12-29T02:50:30.380Z","workflowId":"wf_24d11df5c1614648b5daa985132eb085","nodeId":"a","type":"result","text":"A draft","usage":{"inputTokens":120,"outputTokens":30},"status":"completed","final":true}');
INSERT INTO "events" VALUES(12,4,3,976,'node.status','{"agent":"claude-code","model":"default","nodeId":"a","result":{"status":"completed","text":"A draft","usage":{"durationMs":62,"inputTokens":120,"outputTokens":30}},"sessionId":"ses_78e024ad68a9450784b99452d65d7ec6","status":"completed","timestamp":"2026-12-29T02:50:30.383Z","turnId":"turn_0338dc28ddd94ebbaa81bb81318d06fd","type":"node.status","workflowId":"wf_24d11df5c1614648b5daa985132eb085"}');
INSERT INTO "events" VALUES(13,4,4,1286,'node.status','{"agent":"claude-code","model":"default","nodeId":"b","payload":{"iteration":1},"sessionId":"ses_0dbb087035484eb8a60f7b1f5d468054","status":"running","timestamp":"2026-12-29T02:50:30.402Z","turnId":"turn_fc493e7de2ee4c29ae4039b0461a0a8b","type":"node.status","workflowId":"wf_24d11df5c1614648b5daa985132eb085"}');
INSERT INTO "events" VALUES(14,6,NULL,NULL,'input','{"sessionId":"ses_0dbb087035484eb8a60f7b1f5d468054","turnId":"turn_fc493e7de2ee4c29ae4039b0461a0a8b","at":"2026-12-29T02:50:30.410Z","workflowId":"wf_24d11df5c1614648b5daa985132eb085","nodeId":"b","type":"input","text":"Take your time\n\n[upstream node \"a\" (role=n/a) result]\nA draft"}');
INSERT INTO "events" VALUES(15,6,0,264,'message','{"sessionId":"ses_0dbb087035484eb8a60f7b1f5d468054","turnId":"turn_fc493e7de2ee4c29ae4039b0461a0a8b","at":"2026-12-29T02:50:30.472Z","workflowId":"wf_24d11df5c1614648b5daa985132eb085","nodeId":"b","type":"message","role":"assistant","text":"Half way","delta":true}');
INSERT INTO "events" VALUES(16,8,NULL,NULL,'input','{"sessionId":"ses_a07af6a8b58a4c2f97421ddf920d078e","turnId":"turn_29b99575b566493fa427e2d2aace8bf3","at":"2026-12-29T02:50:30.591Z","type":"input","text":"Draft the report"}');
INSERT INTO "events" VALUES(17,7,0,254,'run.started','{"run":{"id":"run_2dbf7fe8367c476bbc9662bb74ca968b","scheduleId":"sch_bff75c8a718b454db0736249093509d7","sessionId":"ses_a07af6a8b58a4c2f97421ddf920d078e","startedAt":"2026-12-29T02:50:30.560Z","status":"running","tenantId":"t","triggerSource":"manual"}}');
INSERT INTO "events" VALUES(18,8,0,199,'message','{"sessionId":"ses_a07af6a8b58a4c2f97421ddf920d078e","turnId":"turn_29b99575b566493fa427e2d2aace8bf3","at":"2026-12-29T02:50:30.650Z","type":"message","role":"assistant","text":"A draft","delta":true}');
INSERT INTO "events" VALUES(19,8,1,445,'result','{"sessionId":"ses_a07af6a8b58a4c2f97421ddf920d078e","turnId":"turn_29b99575b566493fa427e2d2aace8bf3","at":"2026-12-29T02:50:30.657Z","type":"result","text":"A draft","usage":{"inputTokens":120,"outputTokens":30},"status":"completed","final":true}');
INSERT INTO "events" VALUES(20,7,1,634,'run.finished','{"push":"summary","run":{"finishedAt":"2026-12-29T02:50:30.714Z","id":"run_2dbf7fe8367c476bbc9662bb74ca968b","resultText":"A draft","scheduleId":"sch_bff75c8a718b454db0736249093509d7","sessionId":"ses_a07af6a8b58a4c2f97421ddf920d078e","startedAt":"2026-12-29T02:50:30.560Z","status":"success","tenantId":"t","triggerSource":"manual","usage":{"inputTokens":120,"outputTokens":30}}}');
INSERT INTO "events" VALUES(21,10,NULL,NULL,'plan_ready','{"plan":{"goal":"Greet","reasoning":"","steps":[{"index":0,"description":"Wave at the door","requiresApproval":false}]}}');
INSERT INTO "events" VALUES(22,10,NULL,NULL,'plan_approval_requested','{"gateId":"gate_a84d0b8fe2224d80b4a7712525c96f47"}');
CREATE TABLE logs (
    id            INTEGER PRIMARY KEY AUTOINCREMENT,
    tenant        TEXT NOT NULL REFERENCES tenants (name) ON DELETE CASCADE ON UPDATE CASCADE,
    kind          TEXT NOT NULL,
    name          TEXT NOT NULL,
    published     INTEGER NOT NULL,
    next_seq      INTEGER NOT NULL DEFAULT 0,
    bytes         INTEGER NOT NULL DEFAULT 0, -- of all events that have a seq
    sent          INTEGER NOT NULL DEFAULT 0, -- written to some connection
    reached       INTEGER NOT NULL DEFAULT 0, -- acked, or provably read
    reached_bytes INTEGER NOT NULL DEFAULT 0,
    settled       INTEGER NOT NULL DEFAULT 0, -- acked, or read too often to be sent again
    reads         TEXT NOT NULL DEFAULT '[]', -- how far each earlier connection was read
    closed_at     INTEGER
) STRICT;
INSERT INTO "logs" VALUES(1,'work','session','ses_326ddac520c74dfd86aebaeca9368cfc',1,2,441,2,2,441,0,'[2]',NULL);
INSERT INTO "logs" VALUES(2,'work','session','ses_ead39b019b814c69b22b7ea19661d94b',1,1,200,1,1,200,0,'[1]',NULL);
INSERT INTO "logs" VALUES(3,'work','session','ses_d74456876b224ea29627d8d79c33e824',1,0,0,0,0,0,0,'[]',1798512630146);
INSERT INTO "logs" VALUES(4,'work','workflow','wf_24d11df5c1614648b5daa985132eb085',1,5,1286,5,5,1286,0,'[5]',NULL);
INSERT INTO "logs" VALUES(5,'work','session','ses_78e024ad68a9450784b99452d65d7ec6',1,2,573,2,2,573,0,'[2]',1798512630390);
INSERT INTO "logs" VALUES(6,'work','session','ses_0dbb087035484eb8a60f7b1f5d468054',1,1,264,1,1,264,0,'[1]',NULL);
INSERT INTO "logs" VALUES(7,'work','run','run_2dbf7fe8367c476bbc9662bb74ca968b',1,2,634,2,2,634,0,'[2]',1798512630714);
INSERT INTO "logs" VALUES(8,'work','session','ses_a07af6a8b58a4c2f97421ddf920d078e',0,2,445,0,0,0,0,'[]',1798512630678);
INSERT INTO "logs" VALUES(9,'local','session','ses_807f5e4ec9cf4dc8b3877f9794294164',0,0,0,0,0,0,0,'[]',NULL);
INSERT INTO "logs" VALUES(10,'local','plan','run_5ddaf6315b9342ec907010d2add29cea',0,0,0,0,0,0,0,'[]',NULL);
CREATE TABLE notifications (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    created_at INTEGER NOT NULL,
    read_at    INTEGER,
    content    TEXT NOT NULL
) STRICT;
INSERT INTO "notifications" VALUES(1,1798512630773,NULL,'{"source":"agent","level":"warning","title":"Plan needs approval","body":"Greet","link":"/#/runs/run_5ddaf6315b9342ec907010d2add29cea"}');
CREATE TABLE open_plan_runs (
    run          INTEGER PRIMARY KEY REFERENCES plan_runs (key) ON DELETE CASCADE,
    relayed_upto INTEGER NOT NULL DEFAULT 0 -- how much of the transcript the run's log reflects
) STRICT;
INSERT INTO "open_plan_runs" VALUES(10,0);
CREATE TABLE pending_context (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    session INTEGER NOT NULL REFERENCES sessions (key) ON DELETE CASCADE,
    role    TEXT NOT NULL,
    content TEXT NOT NULL
) STRICT;
INSERT INTO "pending_context" VALUES(1,1,'user','The shop opens at nine');
CREATE TABLE plan_runs (
    key        INTEGER PRIMARY KEY REFERENCES logs (id) ON DELETE CASCADE,
    id         TEXT NOT NULL UNIQUE,
    session    TEXT NOT NULL UNIQUE,
    agent      TEXT NOT NULL,
    model      TEXT NOT NULL,
    project    TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    state      TEXT NOT NULL
) STRICT;
INSERT INTO "plan_runs" VALUES(10,'run_5ddaf6315b9342ec907010d2add29cea','ses_807f5e4ec9cf4dc8b3877f9794294164','claude-code','default','{{root}}/data/workspace/scratch',1798512630773,1798512630773,'{"goal":"Greet","config":{"requirePlanApproval":true,"requireStepApproval":false,"replanOnFailure":false},"phase":{"waiting":{"gateId":"gate_a84d0b8fe2224d80b4a7712525c96f47","kind":"plan"}},"plan":{"goal":"Greet","reasoning":"","steps":[{"index":0,"description":"Wave at the door","requiresApproval":false}]},"replans":0,"done":[],"completed":0,"agent_knows_goal":false}');
CREATE TABLE plan_steps (
    key         INTEGER PRIMARY KEY,
    run         INTEGER NOT NULL REFERENCES plan_runs (key) ON DELETE CASCADE,
    step_index  INTEGER NOT NULL,
    description TEXT NOT NULL,
    status      TEXT NOT NULL DEFAULT 'running',
    outcome     TEXT -- the result, or the error
) STRICT;
CREATE TABLE projects (
    id         TEXT PRIMARY KEY,
    name       TEXT NOT NULL,
    path       TEXT NOT NULL UNIQUE,
    git        INTEGER NOT NULL,
    created_at INTEGER NOT NULL
) STRICT;
INSERT INTO "projects" VALUES('proj_6aef893c2b38419091b76e6285428d87','shop','{{root}}/projects/shop',0,1798512629916);
CREATE TABLE requests (
    tenant TEXT NOT NULL REFERENCES tenants (name) ON DELETE CASCADE ON UPDATE CASCADE,
    method TEXT NOT NULL,
    id     TEXT NOT NULL,
    digest BLOB NOT NULL, -- a keyed hash of the params
    at     INTEGER NOT NULL,
    result TEXT, -- null while there is only the intent
    PRIMARY KEY (tenant, method, id)
) STRICT;
INSERT INTO "requests" VALUES('work','session.send','first',X'3F3F55714F9F0D4D2B925A60524B6F05AFBB3E6873C282B857B86B8C0C415DD5',1798512630043,'{"sessionId":"ses_326ddac520c74dfd86aebaeca9368cfc","turnId":"turn_6cdabd7ee028461da485043d8cd0a9dd","accepted":true,"disposition":"started"}');
CREATE TABLE run_jobs (
    log INTEGER PRIMARY KEY REFERENCES runs (log) ON DELETE CASCADE,
    job TEXT NOT NULL
) STRICT;
CREATE TABLE runs (
    log      INTEGER PRIMARY KEY REFERENCES logs (id) ON DELETE CASCADE,
    id       TEXT NOT NULL UNIQUE,
    schedule TEXT NOT NULL REFERENCES schedules (id) ON DELETE CASCADE,
    tenant   TEXT NOT NULL REFERENCES tenants (name) ON DELETE CASCADE ON UPDATE CASCADE,
    status   TEXT NOT NULL,
    push     TEXT NOT NULL, -- the consent that it began with
    source   INTEGER, -- the log of its current session or workflow
    relayed  INTEGER, -- the first seq of that log still to be forwarded; null without a subscriber
    run      TEXT NOT NULL
) STRICT;
INSERT INTO "runs" VALUES(7,'run_2dbf7fe8367c476bbc9662bb74ca968b','sch_bff75c8a718b454db0736249093509d7','work','success','summary',8,NULL,'{"id":"run_2dbf7fe8367c476bbc9662bb74ca968b","scheduleId":"sch_bff75c8a718b454db0736249093509d7","triggerSource":"manual","status":"success","startedAt":"2026-12-29T02:50:30.560Z","finishedAt":"2026-12-29T02:50:30.714Z","sessionId":"ses_a07af6a8b58a4c2f97421ddf920d078e","resultText":"A draft","usage":{"inputTokens":120,"outputTokens":30}}');
CREATE TABLE schedules (
    key          INTEGER PRIMARY KEY,
    id           TEXT NOT NULL UNIQUE,
    tenant       TEXT NOT NULL REFERENCES tenants (name) ON DELETE CASCADE ON UPDATE CASCADE,
    enabled      INTEGER NOT NULL,
    trigger_kind TEXT NOT NULL,
    next_run_at  INTEGER, -- moved on in the transaction that fires it
    schedule     TEXT NOT NULL
) STRICT;
INSERT INTO "schedules" VALUES(1,'sch_bff75c8a718b454db0736249093509d7','work',1,'cron',1798790400000,'{"id":"sch_bff75c8a718b454db0736249093509d7","name":"yearly","enabled":true,"trigger":{"kind":"cron","expr":"0 9 1 1 *","tz":"Europe/Berlin"},"target":{"runKind":"session","project":"proj_6aef893c2b38419091b76e6285428d87","agent":"claude-code","model":"default","prompt":"Draft the report"},"consent":{"push":"summary"},"createdAt":"2026-12-29T02:50:30.531Z","updatedAt":"2026-12-29T02:50:30.531Z","lastRunAt":"2026-12-29T02:50:30.559Z","nextRunAt":"2027-01-01T08:00:00.000Z"}');
CREATE TABLE sessions (
    key            INTEGER PRIMARY KEY REFERENCES logs (id) ON DELETE CASCADE,
    id             TEXT NOT NULL UNIQUE,
    tenant         TEXT NOT NULL REFERENCES tenants (name) ON DELETE CASCADE ON UPDATE CASCADE,
    project        TEXT NOT NULL, -- an id or a path, as the caller gave it
    project_dir    TEXT NOT NULL,
    worktree       TEXT,
    agent          TEXT NOT NULL,
    model          TEXT NOT NULL,
    options        TEXT NOT NULL,
    verbosity      TEXT NOT NULL,
    client_tag     TEXT,
    audience       TEXT NOT NULL,
    transient      INTEGER NOT NULL,
    node           TEXT,
    title          TEXT,
    current_turn   TEXT,
    context_use    TEXT,
    attached_by    INTEGER NOT NULL, -- the run of the daemon that last used it
    created_at     INTEGER NOT NULL,
    last_active_at INTEGER NOT NULL,
    ended_at       INTEGER
) STRICT;
INSERT INTO "sessions" VALUES(1,'ses_326ddac520c74dfd86aebaeca9368cfc','work','proj_6aef893c2b38419091b76e6285428d87','{{root}}/projects/shop',NULL,'claude-code','default','{"cwd":null,"allowedTools":null,"thinking":null}','messages',NULL,'tenant',0,NULL,'Remember the number 4319',NULL,'{"contextWindow":1000,"usedTokens":150,"usagePercent":15.0,"compactions":0}',1798512629811,1798512629993,1798512630130,NULL);
INSERT INTO "sessions" VALUES(2,'ses_ead39b019b814c69b22b7ea19661d94b','work','proj_6aef893c2b38419091b76e6285428d87','{{root}}/projects/shop',NULL,'claude-code','default','{"cwd":null,"allowedTools":null,"thinking":null}','messages',NULL,'tenant',0,NULL,'Take your time','turn_d1d8489c34534d5ea55e1d154e0b0575',NULL,1798512629811,1798512630008,1798512630194,NULL);
INSERT INTO "sessions" VALUES(3,'ses_d74456876b224ea29627d8d79c33e824','work','proj_6aef893c2b38419091b76e6285428d87','{{root}}/projects/shop',NULL,'claude-code','default','{"cwd":null,"allowedTools":null,"thinking":null}','messages',NULL,'tenant',0,NULL,NULL,NULL,NULL,1798512629811,1798512630026,1798512630026,1798512630146);
INSERT INTO "sessions" VALUES(5,'ses_78e024ad68a9450784b99452d65d7ec6','work','proj_6aef893c2b38419091b76e6285428d87','{{root}}/projects/shop',NULL,'claude-code','default','{"cwd":null,"allowedTools":null,"thinking":null}','messages',NULL,'tenant',1,'{"workflowId":"wf_24d11df5c1614648b5daa985132eb085","nodeId":"a","role":null}','Draft a letter',NULL,'{"contextWindow":1000,"usedTokens":150,"usagePercent":15.0,"compactions":0}',1798512629811,1798512630308,1798512630380,1798512630390);
INSERT INTO "sessions" VALUES(6,'ses_0dbb087035484eb8a60f7b1f5d468054','work','proj_6aef893c2b38419091b76e6285428d87','{{root}}/projects/shop',NULL,'claude-code','default','{"cwd":null,"allowedTools":null,"thinking":null}','messages',NULL,'tenant',1,'{"workflowId":"wf_24d11df5c1614648b5daa985132eb085","nodeId":"b","role":null}','Take your time

[upstream node "a" (role=n/a) result]
A draft','turn_fc493e7de2ee4c29ae4039b0461a0a8b',NULL,1798512629811,1798512630398,1798512630410,NULL);
INSERT INTO "sessions" VALUES(8,'ses_a07af6a8b58a4c2f97421ddf920d078e','work','proj_6aef893c2b38419091b76e6285428d87','{{root}}/projects/shop',NULL,'claude-code','default','{"cwd":null,"allowedTools":null,"thinking":null}','messages',NULL,'summary',1,NULL,'Draft the report',NULL,'{"contextWindow":1000,"usedTokens":150,"usagePercent":15.0,"compactions":0}',1798512629811,1798512630585,1798512630659,1798512630677);
INSERT INTO "sessions" VALUES(9,'ses_807f5e4ec9cf4dc8b3877f9794294164','local','{{root}}/data/workspace/scratch','{{root}}/data/workspace/scratch',NULL,'claude-code','default','{"cwd":null,"allowedTools":null,"thinking":null}','messages','run','tenant',0,NULL,'Greet',NULL,NULL,1798512629811,1798512630766,1798512630766,NULL);
CREATE TABLE skill_folders (
    path TEXT PRIMARY KEY
) STRICT;
INSERT INTO "skill_folders" VALUES('{{root}}/projects/shop/.agent/skills/tea');
CREATE TABLE skills (
    agent             TEXT NOT NULL,
    project_dir       TEXT NOT NULL, -- '' for a global skill
    name              TEXT NOT NULL,
    folder            TEXT NOT NULL,
    link              TEXT,          -- where the agent finds it, relative to the project
    version           TEXT,
    hash              TEXT NOT NULL,
    compatible_agents TEXT NOT NULL,
    trusted           INTEGER NOT NULL,
    installed_at      INTEGER NOT NULL,
    PRIMARY KEY (project_dir, agent, name)
) STRICT;
INSERT INTO "skills" VALUES('claude-code','{{root}}/projects/shop','tea','{{root}}/projects/shop/.agent/skills/tea','.claude/skills/tea',NULL,'0131b633e3f93cd74896b30726e0ac8f4dab6e0b64cbe7e53c322694fa9b46d1','[]',1,1798512629945);
CREATE TABLE tenants (
    name      TEXT PRIMARY KEY,
    host      TEXT, -- the server that this tenant's data belongs to, from its first welcome
    remote_id TEXT  -- the tenantId of its last welcome
) STRICT;
INSERT INTO "tenants" VALUES('local',NULL,NULL);
INSERT INTO "tenants" VALUES('work','{{host}}','t');
CREATE TABLE turns (
    key        INTEGER PRIMARY KEY,
    session    INTEGER NOT NULL REFERENCES sessions (key) ON DELETE CASCADE,
    id         TEXT NOT NULL,
    lane       TEXT NOT NULL,
    verbosity  TEXT NOT NULL,
    source     TEXT, -- set for a turn that nobody sent
    dispatched INTEGER NOT NULL DEFAULT 0,
    end_pos    INTEGER, -- of its terminal event
    request    TEXT, -- dropped when the turn ends
    UNIQUE (session, id)
) STRICT;
INSERT INTO "turns" VALUES(1,1,'turn_6cdabd7ee028461da485043d8cd0a9dd','queue','messages',NULL,1,3,NULL);
INSERT INTO "turns" VALUES(2,2,'turn_d1d8489c34534d5ea55e1d154e0b0575','queue','messages',NULL,1,NULL,'{"input":"Take your time","skills":[],"read_only":false}');
INSERT INTO "turns" VALUES(3,2,'turn_7e2c72ccfe78483a9c30988391fdfea7','queue','messages',NULL,0,NULL,'{"input":"Then sweep up","skills":[],"read_only":false}');
INSERT INTO "turns" VALUES(4,5,'turn_0338dc28ddd94ebbaa81bb81318d06fd','queue','messages',NULL,1,11,NULL);
INSERT INTO "turns" VALUES(5,6,'turn_fc493e7de2ee4c29ae4039b0461a0a8b','queue','messages',NULL,1,NULL,'{"input":"Take your time\n\n[upstream node \"a\" (role=n/a) result]\nA draft","skills":[],"read_only":false}');
INSERT INTO "turns" VALUES(6,8,'turn_29b99575b566493fa427e2d2aace8bf3','queue','messages',NULL,1,19,NULL);
CREATE TABLE variables (
    tenant      TEXT NOT NULL REFERENCES tenants (name) ON DELETE CASCADE ON UPDATE CASCADE,
    project_dir TEXT NOT NULL,
    scope       TEXT NOT NULL,
    agent       TEXT NOT NULL,
    skill       TEXT NOT NULL,
    name        TEXT NOT NULL,
    sealed      BLOB NOT NULL, -- nonce, ciphertext, tag
    updated_at  INTEGER NOT NULL,
    PRIMARY KEY (tenant, project_dir, scope, agent, skill, name)
) STRICT;
INSERT INTO "variables" VALUES('work','','global','','','SHOP_TOKEN',X'B9AA724F6D4841E461B093FC9F05B83163FCE75FFE0373042EAD00ED2D0B3D029C3E',1798512629931);
CREATE TABLE workflow_artifacts (
    key      INTEGER PRIMARY KEY,
    log      INTEGER NOT NULL REFERENCES workflows (log) ON DELETE CASCADE,
    artifact TEXT NOT NULL
) STRICT;
CREATE TABLE workflow_definitions (
    log        INTEGER PRIMARY KEY REFERENCES workflows (log) ON DELETE CASCADE,
    definition TEXT NOT NULL
) STRICT;
INSERT INTO "workflow_definitions" VALUES(4,'{"site":{"project":"proj_6aef893c2b38419091b76e6285428d87","worktreeId":null,"branch":null},"plan":{"mode":"dag","nodes":[{"nodeId":"a","agent":"claude-code","model":"default","role":null,"input":"Draft a letter","systemPrompt":null,"dependsOn":[],"agentConfig":{"cwd":null,"allowedTools":null,"thinking":null},"project":null,"worktreeId":null,"branch":null},{"nodeId":"b","agent":"claude-code","model":"default","role":null,"input":"Take your time","systemPrompt":null,"dependsOn":["a"],"agentConfig":{"cwd":null,"allowedTools":null,"thinking":null},"project":null,"worktreeId":null,"branch":null}],"edges":[],"finalNodeId":"b"},"input":null,"policy":{"timeoutSeconds":null,"perNodeTimeoutSeconds":null,"onNodeFailure":"fail_workflow","maxParallel":null},"shared":{"text":null,"files":null,"placement":null}}');
CREATE TABLE workflow_nodes (
    log   INTEGER NOT NULL REFERENCES workflows (log) ON DELETE CASCADE,
    place INTEGER NOT NULL, -- in the plan
    state TEXT NOT NULL,
    PRIMARY KEY (log, place)
) STRICT;
INSERT INTO "workflow_nodes" VALUES(4,0,'{"nodeId":"a","status":"completed","agent":"claude-code","model":"default","sessionId":"ses_78e024ad68a9450784b99452d65d7ec6","turnId":"turn_0338dc28ddd94ebbaa81bb81318d06fd","startedAt":"2026-12-29T02:50:30.321Z","completedAt":"2026-12-29T02:50:30.383Z","result":{"text":"A draft","status":"completed","usage":{"inputTokens":120,"outputTokens":30,"durationMs":62}},"iterations":1}');
INSERT INTO "workflow_nodes" VALUES(4,1,'{"nodeId":"b","status":"running","agent":"claude-code","model":"default","sessionId":"ses_0dbb087035484eb8a60f7b1f5d468054","turnId":"turn_fc493e7de2ee4c29ae4039b0461a0a8b","startedAt":"2026-12-29T02:50:30.402Z","iterations":1}');
CREATE TABLE workflows (
    log          INTEGER PRIMARY KEY REFERENCES logs (id) ON DELETE CASCADE,
    id           TEXT NOT NULL UNIQUE,
    tenant       TEXT NOT NULL REFERENCES tenants (name) ON DELETE CASCADE ON UPDATE CASCADE,
    visible      INTEGER NOT NULL, -- to its tenant: a run's consent may hide it
    project      TEXT,
    mode         TEXT NOT NULL,
    status       TEXT NOT NULL,
    created_at   INTEGER NOT NULL,
    updated_at   INTEGER NOT NULL,
    completed_at INTEGER,
    opening      TEXT, -- an attempt's first events, held back until its request has been answered
    error        TEXT,
    final_text   TEXT
) STRICT;
INSERT INTO "workflows" VALUES(4,'wf_24d11df5c1614648b5daa985132eb085','work',1,'proj_6aef893c2b38419091b76e6285428d87','dag','running',1798512630282,1798512630402,NULL,NULL,NULL,NULL);
CREATE TABLE worktrees (
    id          TEXT PRIMARY KEY,
    project_dir TEXT NOT NULL,
    path        TEXT NOT NULL UNIQUE,
    branch      TEXT NOT NULL,
    created_at  INTEGER NOT NULL
) STRICT;
CREATE INDEX logs_unsettled ON logs (tenant) WHERE published AND settled < next_seq;
CREATE INDEX logs_closed ON logs (tenant, closed_at) WHERE closed_at IS NOT NULL;
CREATE INDEX events_by_pos ON events (log);
CREATE UNIQUE INDEX events_by_seq ON events (log, seq) WHERE seq IS NOT NULL;
CREATE INDEX sessions_by_tenant ON sessions (tenant);
CREATE INDEX sessions_open ON sessions (tenant) WHERE ended_at IS NULL;
CREATE INDEX sessions_open_by_agent ON sessions (agent) WHERE ended_at IS NULL;
CREATE INDEX sessions_transient ON sessions (key) WHERE transient AND ended_at IS NULL;
CREATE INDEX pending_context_by_session ON pending_context (session);
CREATE INDEX turns_open ON turns (session) WHERE end_pos IS NULL;
CREATE INDEX requests_by_age ON requests (at);
CREATE INDEX projects_by_name ON projects (name);
CREATE INDEX worktrees_by_project ON worktrees (project_dir);
CREATE INDEX skills_by_folder ON skills (folder);
CREATE INDEX errands_by_session ON errands (session);
CREATE INDEX chat_streams_by_session ON chat_streams (session);
CREATE INDEX plan_steps_by_run ON plan_steps (run);
CREATE INDEX notifications_unread ON notifications (id) WHERE read_at IS NULL;
CREATE UNIQUE INDEX audit_rings ON audit (tenant, denied, place);
CREATE INDEX workflows_running ON workflows (log) WHERE status = 'running';
CREATE INDEX workflow_artifacts_by_log ON workflow_artifacts (log);
CREATE INDEX schedules_due ON schedules (next_run_at) WHERE next_run_at IS NOT NULL;
CREATE INDEX runs_by_schedule ON runs (schedule);
CREATE INDEX runs_by_status ON runs (status, schedule);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('logs',10);
INSERT INTO "sqlite_sequence" VALUES('pending_context',1);
INSERT INTO "sqlite_sequence" VALUES('notifications',1);
COMMIT;
PRAGMA user_version = 6;
