BEGIN TRANSACTION;
CREATE TABLE entries (
        seq INTEGER PRIMARY KEY AUTOINCREMENT,
        session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
        id TEXT NOT NULL,
        entry TEXT NOT NULL,
        dropped_at REAL,
        UNIQUE (session, id)
    );
INSERT INTO "entries" VALUES(1,1,'766d4894-77bb-4e98-87c1-c79d1c94c66a','{"id": "766d4894-77bb-4e98-87c1-c79d1c94c66a", "role": "user", "text": "the cleared one", "inherited": false, "historical": false, "tool": null, "input": null, "output": null, "failed": false}',NULL);
INSERT INTO "entries" VALUES(2,1,'e7b74452-06a2-464d-b916-a6b169cb9e91','{"id": "e7b74452-06a2-464d-b916-a6b169cb9e91", "role": "assistant", "text": "Noted.", "inherited": false, "historical": false, "tool": null, "input": null, "output": null, "failed": false}',NULL);
INSERT INTO "entries" VALUES(3,1,'8eb20440-b509-4def-bac9-a17404173067','{"id": "8eb20440-b509-4def-bac9-a17404173067", "role": "notice", "text": "/clear", "inherited": false, "historical": false, "tool": null, "input": null, "output": null, "failed": false}',NULL);
INSERT INTO "entries" VALUES(4,1,'4989d58c-313d-48a4-b67e-757ff17fbe91','{"id": "4989d58c-313d-48a4-b67e-757ff17fbe91", "role": "user", "text": "the apple", "inherited": false, "historical": false, "tool": null, "input": null, "output": null, "failed": false}',NULL);
INSERT INTO "entries" VALUES(5,1,'638b4499-2c70-420e-9c11-f71f19d467b1','{"id": "638b4499-2c70-420e-9c11-f71f19d467b1", "role": "assistant", "text": "Noted.", "inherited": false, "historical": false, "tool": null, "input": null, "output": null, "failed": false}',NULL);
INSERT INTO "entries" VALUES(6,1,'2860e46e-4200-414b-868e-1546642cf61c','{"id": "2860e46e-4200-414b-868e-1546642cf61c", "role": "user", "text": "the banana", "inherited": false, "historical": false, "tool": null, "input": null, "output": null, "failed": false}',NULL);
INSERT INTO "entries" VALUES(7,1,'7f623fce-c000-4d5a-be15-0e5e407d5885','{"id": "7f623fce-c000-4d5a-be15-0e5e407d5885", "role": "assistant", "text": "Noted.", "inherited": false, "historical": false, "tool": null, "input": null, "output": null, "failed": false}',NULL);
INSERT INTO "entries" VALUES(8,2,'fork-2-0','{"id": "fork-2-0", "role": "notice", "text": "Forked from parent (native).", "inherited": false, "historical": false, "tool": null, "input": null, "output": null, "failed": false}',NULL);
INSERT INTO "entries" VALUES(9,2,'0966be59-8cf0-4704-bc67-a294f9e4f91b','{"id": "0966be59-8cf0-4704-bc67-a294f9e4f91b", "role": "user", "text": "the cherry", "inherited": false, "historical": false, "tool": null, "input": null, "output": null, "failed": false}',NULL);
INSERT INTO "entries" VALUES(10,2,'13555e1c-e4f5-4b48-bbde-a96ce4a22e21','{"id": "13555e1c-e4f5-4b48-bbde-a96ce4a22e21", "role": "assistant", "text": "Noted.", "inherited": false, "historical": false, "tool": null, "input": null, "output": null, "failed": false}',NULL);
INSERT INTO "entries" VALUES(11,3,'fork-3-0','{"id": "fork-3-0", "role": "notice", "text": "Forked from parent (replay).", "inherited": false, "historical": false, "tool": null, "input": null, "output": null, "failed": false}',NULL);
INSERT INTO "entries" VALUES(12,4,'1e9dde1c-bc6c-510f-acbf-57f296d93e03','{"id": "1e9dde1c-bc6c-510f-acbf-57f296d93e03", "role": "user", "text": "kept", "inherited": false, "historical": false, "tool": null, "input": null, "output": null, "failed": false}',NULL);
INSERT INTO "entries" VALUES(13,4,'f48e1413-d67a-45c4-b73f-d18fc617dde0','{"id": "f48e1413-d67a-45c4-b73f-d18fc617dde0", "role": "assistant", "text": "Noted.", "inherited": false, "historical": false, "tool": null, "input": null, "output": null, "failed": false}',NULL);
INSERT INTO "entries" VALUES(14,4,'a48ebc48-62c0-52f6-8e45-7f667919760d','{"id": "a48ebc48-62c0-52f6-8e45-7f667919760d", "role": "user", "text": "rolled back", "inherited": false, "historical": false, "tool": null, "input": null, "output": null, "failed": false}',1.79877819346073389056e+09);
INSERT INTO "entries" VALUES(15,4,'2b9f0d22-29ae-453c-a734-9d1b95b67d0e','{"id": "2b9f0d22-29ae-453c-a734-9d1b95b67d0e", "role": "assistant", "text": "Noted.", "inherited": false, "historical": false, "tool": null, "input": null, "output": null, "failed": false}',1.79877819346073389056e+09);
INSERT INTO "entries" VALUES(16,5,'fork-5-0','{"id": "fork-5-0", "role": "notice", "text": "Forked from sdk (native).", "inherited": false, "historical": false, "tool": null, "input": null, "output": null, "failed": false}',NULL);
INSERT INTO "entries" VALUES(17,4,'notice-a5c8285a1f5b','{"id": "notice-a5c8285a1f5b", "role": "notice", "text": "Rolled back to before a48ebc48-62c0-52f6-8e45-7f667919760d.", "inherited": false, "historical": false, "tool": null, "input": null, "output": null, "failed": false}',NULL);
CREATE TABLE events (
        session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
        number INTEGER NOT NULL,
        event TEXT NOT NULL,
        entry INTEGER,
        PRIMARY KEY (session, number)
    ) WITHOUT ROWID
    ;
INSERT INTO "events" VALUES(1,1,'{"type": "state", "time": 1798778186.638, "state": "starting"}',NULL);
INSERT INTO "events" VALUES(1,2,'{"type": "settings", "time": 1798778186.9, "model": "claude-opus-5-6", "effort": null, "mode": null}',NULL);
INSERT INTO "events" VALUES(1,3,'{"type": "settings", "time": 1798778186.94, "model": "claude-opus-5-6", "effort": null, "mode": "default"}',NULL);
INSERT INTO "events" VALUES(1,4,'{"type": "state", "time": 1798778186.94, "state": "idle"}',NULL);
INSERT INTO "events" VALUES(1,5,'{"type": "message", "time": 1798778186.945, "id": "m-d20300418e3d", "state": "held", "reason": null, "detail": null, "altered": [], "outcome": null, "entry": null}',NULL);
INSERT INTO "events" VALUES(1,6,'{"type": "message", "time": 1798778186.945, "id": "m-d20300418e3d", "state": "writing", "reason": null, "detail": null, "altered": [], "outcome": null, "entry": null}',NULL);
INSERT INTO "events" VALUES(1,7,'{"type": "state", "time": 1798778187.053, "state": "busy"}',NULL);
INSERT INTO "events" VALUES(1,8,'{"type": "message", "time": 1798778187.053, "id": "m-d20300418e3d", "state": "accepted", "reason": null, "detail": null, "altered": [], "outcome": null, "entry": null}',NULL);
INSERT INTO "events" VALUES(1,9,'{"type": "entry", "time": 1798778187.138}',1);
INSERT INTO "events" VALUES(1,10,'{"type": "message", "time": 1798778187.139, "id": "m-d20300418e3d", "state": "accepted", "reason": null, "detail": null, "altered": [], "outcome": null, "entry": "766d4894-77bb-4e98-87c1-c79d1c94c66a"}',NULL);
INSERT INTO "events" VALUES(1,11,'{"type": "entry", "time": 1798778187.156}',2);
INSERT INTO "events" VALUES(1,12,'{"type": "settings", "time": 1798778187.157, "model": "claude-opus-5-6", "effort": "medium", "mode": "default"}',NULL);
INSERT INTO "events" VALUES(1,13,'{"type": "message", "time": 1798778187.184, "id": "m-d20300418e3d", "state": "accepted", "reason": null, "detail": null, "altered": [], "outcome": "completed", "entry": "766d4894-77bb-4e98-87c1-c79d1c94c66a"}',NULL);
INSERT INTO "events" VALUES(1,14,'{"type": "state", "time": 1798778187.185, "state": "idle"}',NULL);
INSERT INTO "events" VALUES(1,15,'{"type": "state", "time": 1798778187.19, "state": "busy"}',NULL);
INSERT INTO "events" VALUES(1,16,'{"type": "state", "time": 1798778187.237, "state": "idle"}',NULL);
INSERT INTO "events" VALUES(1,17,'{"type": "message", "time": 1798778187.239, "id": "m-5799b396ba68", "state": "held", "reason": null, "detail": null, "altered": [], "outcome": null, "entry": null}',NULL);
INSERT INTO "events" VALUES(1,18,'{"type": "message", "time": 1798778187.24, "id": "m-5799b396ba68", "state": "writing", "reason": null, "detail": null, "altered": [], "outcome": null, "entry": null}',NULL);
INSERT INTO "events" VALUES(1,19,'{"type": "state", "time": 1798778187.283, "state": "busy"}',NULL);
INSERT INTO "events" VALUES(1,20,'{"type": "message", "time": 1798778187.295, "id": "m-5799b396ba68", "state": "accepted", "reason": null, "detail": null, "altered": [], "outcome": null, "entry": null}',NULL);
INSERT INTO "events" VALUES(1,21,'{"type": "entry", "time": 1798778187.361}',3);
INSERT INTO "events" VALUES(1,22,'{"type": "entry", "time": 1798778187.361}',4);
INSERT INTO "events" VALUES(1,23,'{"type": "message", "time": 1798778187.361, "id": "m-5799b396ba68", "state": "accepted", "reason": null, "detail": null, "altered": [], "outcome": null, "entry": "4989d58c-313d-48a4-b67e-757ff17fbe91"}',NULL);
INSERT INTO "events" VALUES(1,24,'{"type": "entry", "time": 1798778187.363}',5);
INSERT INTO "events" VALUES(1,25,'{"type": "message", "time": 1798778187.394, "id": "m-5799b396ba68", "state": "accepted", "reason": null, "detail": null, "altered": [], "outcome": "completed", "entry": "4989d58c-313d-48a4-b67e-757ff17fbe91"}',NULL);
INSERT INTO "events" VALUES(1,26,'{"type": "state", "time": 1798778187.396, "state": "idle"}',NULL);
INSERT INTO "events" VALUES(1,27,'{"type": "message", "time": 1798778187.398, "id": "m-c3fcb7ed643f", "state": "held", "reason": null, "detail": null, "altered": [], "outcome": null, "entry": null}',NULL);
INSERT INTO "events" VALUES(1,28,'{"type": "message", "time": 1798778187.398, "id": "m-c3fcb7ed643f", "state": "writing", "reason": null, "detail": null, "altered": [], "outcome": null, "entry": null}',NULL);
INSERT INTO "events" VALUES(1,29,'{"type": "message", "time": 1798778187.413, "id": "m-c3fcb7ed643f", "state": "accepted", "reason": null, "detail": null, "altered": [], "outcome": null, "entry": null}',NULL);
INSERT INTO "events" VALUES(1,30,'{"type": "state", "time": 1798778187.413, "state": "busy"}',NULL);
INSERT INTO "events" VALUES(1,31,'{"type": "entry", "time": 1798778187.451}',6);
INSERT INTO "events" VALUES(1,32,'{"type": "message", "time": 1798778187.451, "id": "m-c3fcb7ed643f", "state": "accepted", "reason": null, "detail": null, "altered": [], "outcome": null, "entry": "2860e46e-4200-414b-868e-1546642cf61c"}',NULL);
INSERT INTO "events" VALUES(1,33,'{"type": "message", "time": 1798778187.479, "id": "m-c3fcb7ed643f", "state": "accepted", "reason": null, "detail": null, "altered": [], "outcome": "completed", "entry": "2860e46e-4200-414b-868e-1546642cf61c"}',NULL);
INSERT INTO "events" VALUES(1,34,'{"type": "state", "time": 1798778187.48, "state": "idle"}',NULL);
INSERT INTO "events" VALUES(1,35,'{"type": "entry", "time": 1798778187.566}',7);
INSERT INTO "events" VALUES(1,36,'{"type": "message", "time": 1798778194.175, "id": "one", "state": "held", "reason": null, "detail": null, "altered": [], "outcome": null, "entry": null}',NULL);
INSERT INTO "events" VALUES(1,37,'{"type": "held", "time": 1798778194.176, "id": "one", "reason": "foreign_draft"}',NULL);
INSERT INTO "events" VALUES(1,38,'{"type": "message", "time": 1798778194.177, "id": "two", "state": "held", "reason": null, "detail": null, "altered": [], "outcome": null, "entry": null}',NULL);
INSERT INTO "events" VALUES(1,39,'{"type": "control", "time": 1798778194.179, "name": "effort", "value": "low", "outcome": "scheduled", "detail": "Waiting (foreign_draft); it applies before the next prompt.", "choices": []}',NULL);
INSERT INTO "events" VALUES(1,40,'{"type": "state", "time": 1798778194.493, "state": "exited"}',NULL);
INSERT INTO "events" VALUES(2,1,'{"type": "entry", "time": 1798778187.605}',8);
INSERT INTO "events" VALUES(2,2,'{"type": "state", "time": 1798778187.783, "state": "starting"}',NULL);
INSERT INTO "events" VALUES(2,3,'{"type": "state", "time": 1798778188.037, "state": "idle"}',NULL);
INSERT INTO "events" VALUES(2,4,'{"type": "settings", "time": 1798778188.038, "model": null, "effort": null, "mode": "default"}',NULL);
INSERT INTO "events" VALUES(2,5,'{"type": "message", "time": 1798778188.039, "id": "m-098274264006", "state": "held", "reason": null, "detail": null, "altered": [], "outcome": null, "entry": null}',NULL);
INSERT INTO "events" VALUES(2,6,'{"type": "message", "time": 1798778188.039, "id": "m-098274264006", "state": "writing", "reason": null, "detail": null, "altered": [], "outcome": null, "entry": null}',NULL);
INSERT INTO "events" VALUES(2,7,'{"type": "state", "time": 1798778188.113, "state": "busy"}',NULL);
INSERT INTO "events" VALUES(2,8,'{"type": "message", "time": 1798778188.114, "id": "m-098274264006", "state": "accepted", "reason": null, "detail": null, "altered": [], "outcome": null, "entry": null}',NULL);
INSERT INTO "events" VALUES(2,9,'{"type": "entry", "time": 1798778188.18}',9);
INSERT INTO "events" VALUES(2,10,'{"type": "message", "time": 1798778188.18, "id": "m-098274264006", "state": "accepted", "reason": null, "detail": null, "altered": [], "outcome": null, "entry": "0966be59-8cf0-4704-bc67-a294f9e4f91b"}',NULL);
INSERT INTO "events" VALUES(2,11,'{"type": "entry", "time": 1798778188.196}',10);
INSERT INTO "events" VALUES(2,12,'{"type": "settings", "time": 1798778188.196, "model": "claude-opus-5-6", "effort": "medium", "mode": "default"}',NULL);
INSERT INTO "events" VALUES(2,13,'{"type": "message", "time": 1798778188.221, "id": "m-098274264006", "state": "accepted", "reason": null, "detail": null, "altered": [], "outcome": "completed", "entry": "0966be59-8cf0-4704-bc67-a294f9e4f91b"}',NULL);
INSERT INTO "events" VALUES(2,14,'{"type": "state", "time": 1798778188.221, "state": "idle"}',NULL);
INSERT INTO "events" VALUES(2,15,'{"type": "state", "time": 1798778188.503, "state": "exited"}',NULL);
INSERT INTO "events" VALUES(3,1,'{"type": "entry", "time": 1798778188.686}',11);
INSERT INTO "events" VALUES(3,2,'{"type": "state", "time": 1798778188.838, "state": "starting"}',NULL);
INSERT INTO "events" VALUES(3,3,'{"type": "settings", "time": 1798778189.049, "model": "claude-opus-5-6", "effort": null, "mode": null}',NULL);
INSERT INTO "events" VALUES(3,4,'{"type": "settings", "time": 1798778189.072, "model": "claude-opus-5-6", "effort": null, "mode": "default"}',NULL);
INSERT INTO "events" VALUES(3,5,'{"type": "state", "time": 1798778189.418, "state": "idle"}',NULL);
INSERT INTO "events" VALUES(3,6,'{"type": "state", "time": 1798778189.5, "state": "exited"}',NULL);
INSERT INTO "events" VALUES(4,1,'{"type": "state", "time": 1798778190.649, "state": "starting"}',NULL);
INSERT INTO "events" VALUES(4,2,'{"type": "state", "time": 1798778190.791, "state": "idle"}',NULL);
INSERT INTO "events" VALUES(4,3,'{"type": "settings", "time": 1798778190.791, "model": null, "effort": null, "mode": "default"}',NULL);
INSERT INTO "events" VALUES(4,4,'{"type": "message", "time": 1798778190.794, "id": "m-e354dae6a4fd", "state": "held", "reason": null, "detail": null, "altered": [], "outcome": null, "entry": null}',NULL);
INSERT INTO "events" VALUES(4,5,'{"type": "message", "time": 1798778190.795, "id": "m-e354dae6a4fd", "state": "writing", "reason": null, "detail": null, "altered": [], "outcome": null, "entry": null}',NULL);
INSERT INTO "events" VALUES(4,6,'{"type": "state", "time": 1798778190.795, "state": "busy"}',NULL);
INSERT INTO "events" VALUES(4,7,'{"type": "message", "time": 1798778190.815, "id": "m-e354dae6a4fd", "state": "accepted", "reason": null, "detail": null, "altered": [], "outcome": null, "entry": null}',NULL);
INSERT INTO "events" VALUES(4,8,'{"type": "message", "time": 1798778190.858, "id": "m-e354dae6a4fd", "state": "accepted", "reason": null, "detail": null, "altered": [], "outcome": null, "entry": "1e9dde1c-bc6c-510f-acbf-57f296d93e03"}',NULL);
INSERT INTO "events" VALUES(4,9,'{"type": "message", "time": 1798778190.858, "id": "m-e354dae6a4fd", "state": "accepted", "reason": null, "detail": null, "altered": [], "outcome": "completed", "entry": "1e9dde1c-bc6c-510f-acbf-57f296d93e03"}',NULL);
INSERT INTO "events" VALUES(4,10,'{"type": "entry", "time": 1798778190.86}',12);
INSERT INTO "events" VALUES(4,11,'{"type": "entry", "time": 1798778190.86}',13);
INSERT INTO "events" VALUES(4,12,'{"type": "state", "time": 1798778190.862, "state": "idle"}',NULL);
INSERT INTO "events" VALUES(4,13,'{"type": "message", "time": 1798778190.863, "id": "m-349cd2b03aa6", "state": "held", "reason": null, "detail": null, "altered": [], "outcome": null, "entry": null}',NULL);
INSERT INTO "events" VALUES(4,14,'{"type": "message", "time": 1798778190.863, "id": "m-349cd2b03aa6", "state": "writing", "reason": null, "detail": null, "altered": [], "outcome": null, "entry": null}',NULL);
INSERT INTO "events" VALUES(4,15,'{"type": "state", "time": 1798778190.864, "state": "busy"}',NULL);
INSERT INTO "events" VALUES(4,16,'{"type": "message", "time": 1798778190.871, "id": "m-349cd2b03aa6", "state": "accepted", "reason": null, "detail": null, "altered": [], "outcome": null, "entry": null}',NULL);
INSERT INTO "events" VALUES(4,17,'{"type": "message", "time": 1798778190.887, "id": "m-349cd2b03aa6", "state": "accepted", "reason": null, "detail": null, "altered": [], "outcome": null, "entry": "a48ebc48-62c0-52f6-8e45-7f667919760d"}',NULL);
INSERT INTO "events" VALUES(4,18,'{"type": "message", "time": 1798778190.888, "id": "m-349cd2b03aa6", "state": "accepted", "reason": null, "detail": null, "altered": [], "outcome": "completed", "entry": "a48ebc48-62c0-52f6-8e45-7f667919760d"}',NULL);
INSERT INTO "events" VALUES(4,19,'{"type": "entry", "time": 1798778190.888}',14);
INSERT INTO "events" VALUES(4,20,'{"type": "entry", "time": 1798778190.888}',15);
INSERT INTO "events" VALUES(4,21,'{"type": "state", "time": 1798778190.89, "state": "idle"}',NULL);
INSERT INTO "events" VALUES(4,22,'{"type": "entry", "time": 1798778193.461}',17);
INSERT INTO "events" VALUES(4,23,'{"type": "state", "time": 1798778193.482, "state": "exited"}',NULL);
INSERT INTO "events" VALUES(5,1,'{"type": "entry", "time": 1798778191.802}',16);
INSERT INTO "events" VALUES(5,2,'{"type": "state", "time": 1798778192.711, "state": "starting"}',NULL);
INSERT INTO "events" VALUES(5,3,'{"type": "state", "time": 1798778192.885, "state": "idle"}',NULL);
INSERT INTO "events" VALUES(5,4,'{"type": "settings", "time": 1798778192.885, "model": null, "effort": null, "mode": "default"}',NULL);
INSERT INTO "events" VALUES(5,5,'{"type": "state", "time": 1798778192.907, "state": "exited"}',NULL);
CREATE TABLE messages (
        seq INTEGER PRIMARY KEY,
        session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
        id TEXT NOT NULL,
        open INTEGER NOT NULL,  -- still to be delivered or answered
        text TEXT NOT NULL,
        progress TEXT NOT NULL,
        UNIQUE (session, id)
    );
INSERT INTO "messages" VALUES(1,1,'m-d20300418e3d',0,'the cleared one','{"id": "m-d20300418e3d", "state": "accepted", "reason": null, "detail": null, "altered": [], "outcome": "completed", "reply": "Noted.", "when": "queue", "mode": null, "entry": "766d4894-77bb-4e98-87c1-c79d1c94c66a", "expires_at": null, "written_at": 1798778186.945419}');
INSERT INTO "messages" VALUES(2,1,'m-5799b396ba68',0,'the apple','{"id": "m-5799b396ba68", "state": "accepted", "reason": null, "detail": null, "altered": [], "outcome": "completed", "reply": "Noted.", "when": "queue", "mode": null, "entry": "4989d58c-313d-48a4-b67e-757ff17fbe91", "expires_at": null, "written_at": 1798778187.2395463}');
INSERT INTO "messages" VALUES(3,1,'m-c3fcb7ed643f',0,'the banana','{"id": "m-c3fcb7ed643f", "state": "accepted", "reason": null, "detail": null, "altered": [], "outcome": "completed", "reply": "Noted.", "when": "queue", "mode": null, "entry": "2860e46e-4200-414b-868e-1546642cf61c", "expires_at": null, "written_at": 1798778187.3981977}');
INSERT INTO "messages" VALUES(4,2,'m-098274264006',0,'the cherry','{"id": "m-098274264006", "state": "accepted", "reason": null, "detail": null, "altered": [], "outcome": "completed", "reply": "Noted.", "when": "queue", "mode": null, "entry": "0966be59-8cf0-4704-bc67-a294f9e4f91b", "expires_at": null, "written_at": 1798778188.0391917}');
INSERT INTO "messages" VALUES(5,4,'m-e354dae6a4fd',0,'kept','{"id": "m-e354dae6a4fd", "state": "accepted", "reason": null, "detail": null, "altered": [], "outcome": "completed", "reply": "Noted.", "when": "queue", "mode": null, "entry": "1e9dde1c-bc6c-510f-acbf-57f296d93e03", "expires_at": null, "written_at": 1798778190.7945354}');
INSERT INTO "messages" VALUES(6,4,'m-349cd2b03aa6',0,'rolled back','{"id": "m-349cd2b03aa6", "state": "accepted", "reason": null, "detail": null, "altered": [], "outcome": "completed", "reply": "Noted.", "when": "queue", "mode": null, "entry": "a48ebc48-62c0-52f6-8e45-7f667919760d", "expires_at": null, "written_at": 1798778190.8632896}');
INSERT INTO "messages" VALUES(7,1,'one',1,'pending one','{"id": "one", "state": "held", "reason": null, "detail": null, "altered": [], "outcome": null, "reply": null, "when": "queue", "mode": null, "entry": null, "expires_at": null, "written_at": null}');
INSERT INTO "messages" VALUES(8,1,'two',1,'pending	two','{"id": "two", "state": "held", "reason": null, "detail": null, "altered": [], "outcome": null, "reply": null, "when": "queue", "mode": null, "entry": null, "expires_at": null, "written_at": null}');
CREATE TABLE sessions (
        key INTEGER PRIMARY KEY AUTOINCREMENT,
        name TEXT UNIQUE COLLATE NOCASE,  -- NULL once removed, while a fork needs its history
        spec TEXT NOT NULL,
        memory TEXT NOT NULL,
        run TEXT,
        created_at REAL NOT NULL,
        parent INTEGER REFERENCES sessions,
        parent_until INTEGER  -- the last inherited entry
    );
INSERT INTO "sessions" VALUES(1,'parent','{"agent": "claude", "runtime": "terminal", "cwd": "@ROOT@/project", "host": "pty", "title": null, "model": null, "effort": null, "mode": "default", "profile": null, "args": [], "trust": "ask", "large_resume": "ask", "permissions": "ask", "unattended": false, "server_url": null, "thinking_budget": null, "sdk_options": {}, "pane": null}','{"error": null, "owner": null, "host": "pty", "draft": "half a thought", "shown_draft": null, "conversation": "80b8947e-f663-43f4-a5b3-12f6a7782b48", "transcript": "@ROOT@/home/.claude/projects/old/80b8947e-f663-43f4-a5b3-12f6a7782b48.jsonl", "inherited": null, "scheduled": {"effort": "low"}}',NULL,1.79877818648622083666e+09,NULL,NULL);
INSERT INTO "sessions" VALUES(2,'native','{"agent": "claude", "runtime": "terminal", "cwd": "@ROOT@/project", "host": "pty", "title": "parent (fork 1)", "model": null, "effort": null, "mode": "default", "profile": null, "args": [], "trust": "ask", "large_resume": "ask", "permissions": "ask", "unattended": false, "server_url": null, "thinking_budget": null, "sdk_options": {}, "pane": null}','{"parent": "parent", "strategy": "native", "draft": null, "transcript": "@ROOT@/home/.claude/projects/old/e5aa7e18-bb11-4c66-8c87-d9c02956e6f0.jsonl", "fork": null, "error": null, "owner": null, "host": "pty", "shown_draft": null, "arrived": null, "conversation": "e5aa7e18-bb11-4c66-8c87-d9c02956e6f0", "inherited": 2920}',NULL,1.79877818760445713991e+09,1,7);
INSERT INTO "sessions" VALUES(3,'replay','{"agent": "claude", "runtime": "terminal", "cwd": "@ROOT@/project", "host": "pty", "title": "parent (fork 1)", "model": null, "effort": null, "mode": "default", "profile": null, "args": [], "trust": "ask", "large_resume": "ask", "permissions": "ask", "unattended": false, "server_url": null, "thinking_budget": null, "sdk_options": {}, "pane": null}','{"parent": "parent", "strategy": "replay", "draft": "the banana", "transcript": "@ROOT@/home/.claude/projects/old/d1f9d152-98ce-40bd-a594-107d29ca4395.jsonl", "seed": "This conversation continues an earlier one, which follows. It is background: act only on the user''s new message.\n\n<earlier_conversation>\n[user] the apple\n\n[assistant] Noted.\n</earlier_conversation>", "error": null, "owner": null, "host": "pty", "shown_draft": null, "conversation": "d1f9d152-98ce-40bd-a594-107d29ca4395", "inherited": null}',NULL,1.7987781886860773564e+09,1,5);
INSERT INTO "sessions" VALUES(4,'sdk','{"agent": "claude", "runtime": "sdk", "cwd": "@ROOT@/project", "host": "none", "title": null, "model": null, "effort": null, "mode": "default", "profile": null, "args": [], "trust": "ask", "large_resume": "ask", "permissions": "ask", "unattended": false, "server_url": null, "thinking_budget": null, "sdk_options": {}, "pane": null}','{"error": null, "owner": null, "host": "none", "draft": "rolled back", "shown_draft": null, "conversation": "d63954df-23da-4130-8a41-5038ce869b88", "transcript": "@ROOT@/home/.claude/projects/old/d63954df-23da-4130-8a41-5038ce869b88.jsonl", "inherited": null, "resume_at": "f48e1413-d67a-45c4-b73f-d18fc617dde0"}',NULL,1.79877818959789061549e+09,NULL,NULL);
INSERT INTO "sessions" VALUES(5,'before-rollback','{"agent": "claude", "runtime": "sdk", "cwd": "@ROOT@/project", "host": "none", "title": "sdk (fork 1)", "model": null, "effort": null, "mode": "default", "profile": null, "args": [], "trust": "ask", "large_resume": "ask", "permissions": "ask", "unattended": false, "server_url": null, "thinking_budget": null, "sdk_options": {}, "pane": null}','{"parent": "sdk", "strategy": "native", "draft": null, "transcript": "@ROOT@/home/.claude/projects/old/43c5ae77-67f6-4f42-9487-a2d70119a3a2.jsonl", "fork": null, "error": null, "owner": null, "host": "none", "shown_draft": null, "arrived": null, "conversation": "43c5ae77-67f6-4f42-9487-a2d70119a3a2", "inherited": 2425}',NULL,1.79877819180203485493e+09,4,15);
CREATE INDEX open_messages ON messages (session, seq) WHERE open;
CREATE INDEX entries_in_order ON entries (session, seq);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('sessions',5);
INSERT INTO "sqlite_sequence" VALUES('entries',17);
COMMIT;
PRAGMA user_version = 1;
