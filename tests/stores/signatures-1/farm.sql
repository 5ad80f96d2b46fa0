-- A store with signatures of version 1, as farm 0.1.0 wrote it. It imported the logs beside this file
-- and some from log_kinds/. Cluster 1 was renamed, 3 marked, 6 merged into 5, and a failure split off 7.
PRAGMA application_id = 1717662317;
PRAGMA user_version = 1;
PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE cells (
    id INTEGER PRIMARY KEY,
    test TEXT NOT NULL,
    arch INTEGER NOT NULL,
    config TEXT NOT NULL,
    flavour TEXT NOT NULL,
    quarantined INTEGER NOT NULL DEFAULT 0,
    planned INTEGER NOT NULL DEFAULT 0, -- When a run last meant to cover it.
    untested TEXT, -- Why it was not really tested the last time it was tried; NULL if it was.
    UNIQUE (test, arch, config, flavour)
);
INSERT INTO cells VALUES(1,'suite',2,'normal','default',0,0,NULL);
CREATE TABLE commits (
    id INTEGER PRIMARY KEY,
    sha TEXT NOT NULL, -- '' if there is none.
    folder TEXT NOT NULL DEFAULT '', -- The build's, if the user gave one.
    local INTEGER NOT NULL DEFAULT 0,
    subject TEXT,
    author TEXT,
    time INTEGER NOT NULL DEFAULT 0,
    UNIQUE (sha, folder)
);
INSERT INTO commits VALUES(1,'','',0,NULL,NULL,0);
CREATE TABLE workers (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE
);
INSERT INTO workers VALUES(1,'local');
INSERT INTO workers VALUES(2,'imported');
CREATE TABLE builds (
    id INTEGER PRIMARY KEY,
    commit_id INTEGER NOT NULL REFERENCES commits,
    arch INTEGER NOT NULL,
    flavour TEXT NOT NULL,
    finished INTEGER NOT NULL,
    time INTEGER NOT NULL,
    problem TEXT, -- NULL if it succeeded.
    log TEXT, -- A blob.
    revisions TEXT, -- Of the other repositories: NAME=sha, with spaces between.
    UNIQUE (commit_id, arch, flavour)
);
CREATE TABLE counts (
    cell_id INTEGER NOT NULL REFERENCES cells,
    day INTEGER NOT NULL, -- Since 1970, UTC.
    commit_id INTEGER NOT NULL REFERENCES commits,
    worker_id INTEGER NOT NULL REFERENCES workers,
    engine INTEGER NOT NULL,
    purpose INTEGER NOT NULL,
    stalls INTEGER NOT NULL,
    warm INTEGER NOT NULL,
    passed INTEGER NOT NULL,
    failed INTEGER NOT NULL,
    skipped INTEGER NOT NULL,
    infra INTEGER NOT NULL,
    wall INTEGER NOT NULL,
    cpu INTEGER NOT NULL,
    PRIMARY KEY (cell_id, day, commit_id, worker_id, engine, purpose, stalls, warm)
) WITHOUT ROWID;
INSERT INTO counts VALUES(1,20819,1,2,1,0,0,0,0,16,0,0,0,0);
CREATE TABLE totals (
    purpose INTEGER PRIMARY KEY,
    passed INTEGER NOT NULL,
    failed INTEGER NOT NULL,
    skipped INTEGER NOT NULL,
    infra INTEGER NOT NULL,
    cpu INTEGER NOT NULL
);
INSERT INTO totals VALUES(0,0,16,0,0,0);
CREATE TABLE jobs (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    offered INTEGER NOT NULL DEFAULT 0, -- When a worker was last given it.
    json TEXT NOT NULL
);
CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    cell_id INTEGER NOT NULL REFERENCES cells,
    commit_id INTEGER NOT NULL REFERENCES commits,
    worker_id INTEGER NOT NULL REFERENCES workers,
    engine INTEGER NOT NULL,
    purpose INTEGER NOT NULL,
    stalls INTEGER NOT NULL,
    warm INTEGER NOT NULL,
    finished INTEGER NOT NULL,
    seed INTEGER NOT NULL,
    outcome INTEGER NOT NULL,
    wall INTEGER NOT NULL,
    cpu INTEGER NOT NULL,
    -- Only for runs that did not pass:
    reason TEXT,
    timeout INTEGER,
    job_id INTEGER REFERENCES jobs -- NULL for an imported result.
);
INSERT INTO runs VALUES(1,1,1,2,1,0,0,0,1798761600000000,0,2,0,0,'an imported run failed',0,NULL);
INSERT INTO runs VALUES(2,1,1,2,1,0,0,0,1798761600000000,0,2,0,0,'an imported run failed',0,NULL);
INSERT INTO runs VALUES(3,1,1,2,1,0,0,0,1798761600000000,0,2,0,0,'an imported run failed',0,NULL);
INSERT INTO runs VALUES(4,1,1,2,1,0,0,0,1798761600000000,0,2,0,0,'an imported run failed',0,NULL);
INSERT INTO runs VALUES(5,1,1,2,1,0,0,0,1798761600000000,0,2,0,0,'an imported run failed',0,NULL);
INSERT INTO runs VALUES(6,1,1,2,1,0,0,0,1798761600000000,0,2,0,0,'an imported run failed',0,NULL);
INSERT INTO runs VALUES(7,1,1,2,1,0,0,0,1798761600000000,0,4,0,0,'an imported run failed',0,NULL);
INSERT INTO runs VALUES(8,1,1,2,1,0,0,0,1798761600000000,0,1,0,0,'an imported run failed',0,NULL);
INSERT INTO runs VALUES(9,1,1,2,1,0,0,0,1798761600000000,0,1,0,0,'an imported run failed',0,NULL);
INSERT INTO runs VALUES(10,1,1,2,1,0,0,0,1798761600000000,0,1,0,0,'an imported run failed',0,NULL);
INSERT INTO runs VALUES(11,1,1,2,1,0,0,0,1798761600000000,0,1,0,0,'an imported run failed',0,NULL);
INSERT INTO runs VALUES(12,1,1,2,1,0,0,0,1798761600000000,0,2,0,0,'an imported run failed',0,NULL);
INSERT INTO runs VALUES(13,1,1,2,1,0,0,0,1798761600000000,0,2,0,0,'an imported run failed',0,NULL);
INSERT INTO runs VALUES(14,1,1,2,1,0,0,0,1798761600000000,0,2,0,0,'an imported run failed',0,NULL);
INSERT INTO runs VALUES(15,1,1,2,1,0,0,0,1798761600000000,0,4,0,0,'an imported run failed',0,NULL);
INSERT INTO runs VALUES(16,1,1,2,1,0,0,0,1798761600000000,0,4,0,0,'an imported run failed',0,NULL);
CREATE TABLE run_stalls (
    run_id INTEGER PRIMARY KEY REFERENCES runs,
    stall_plan BLOB,
    stall_trace BLOB
);
CREATE TABLE cases (
    cell_id INTEGER NOT NULL REFERENCES cells,
    name TEXT NOT NULL,
    passed INTEGER NOT NULL,
    failed INTEGER NOT NULL,
    untested INTEGER NOT NULL,
    PRIMARY KEY (cell_id, name)
) WITHOUT ROWID;
CREATE TABLE artifacts (
    run_id INTEGER NOT NULL REFERENCES runs,
    kind INTEGER NOT NULL,
    name TEXT NOT NULL,
    hash TEXT NOT NULL, -- Of a blob in .farm/blobs.
    size INTEGER NOT NULL,
    PRIMARY KEY (run_id, kind, name)
) WITHOUT ROWID;
INSERT INTO artifacts VALUES(1,0,'a1.log','b9d61f0b131d1b6b01655e566f5f07a9f7afea3a205f27831248cd4d6ac61a89',1158);
INSERT INTO artifacts VALUES(2,0,'a2.log','842639740d2e90a12d505235e0cbcaaa9e11bf71472244d51925ee1538dca3de',1157);
INSERT INTO artifacts VALUES(3,0,'b1.log','462c98fe4b6dc6af9de50d2b1bf43c5a7f98fb57e65829be2865cc7feadf62b4',974);
INSERT INTO artifacts VALUES(4,0,'a.log','d32a0dcab577afafbdadcdcfd5ddf7033d58e87bd3338801bca3f9fc880a48ee',100);
INSERT INTO artifacts VALUES(5,0,'b.log','a8e2726e21f9e247c995847f67015c5b14c6a01fe97847f820888cdc3bed9860',95);
INSERT INTO artifacts VALUES(6,0,'a.log','624cb17cba15333d02a737a2d97b4f596768866dc9a9ca29c5f3885b557d3c28',576);
INSERT INTO artifacts VALUES(7,0,'a.log','bb0d4e48e4aa8105ac257f821b22ce690fdb299f26756bf307c7b46f1b652d9c',258);
INSERT INTO artifacts VALUES(8,0,'a.log','7e6a8f959f05d01438e8cdc706292e738bc2a5363a40e1336eaa2e08c9f8d0c4',540);
INSERT INTO artifacts VALUES(9,0,'b.log','47167ffcc66bb70f122b83c99779669c60262432cf8f59e9bb7d32ae95c575a0',539);
INSERT INTO artifacts VALUES(10,0,'a.log','d17d2ee0131fb22d059f6fa1cf7c86a98536f9095eaa844a20ab6417ef2cb2a5',174);
INSERT INTO artifacts VALUES(11,0,'b.log','7285f1825cc105e755cc8b7c52f3399c2fd3cd9591277674ffaecf4280fc1a1b',165);
INSERT INTO artifacts VALUES(12,0,'a.log','4c3a261c68e7f9347a217e6121cb4ef29f462abd26e27bb1d8510dc75d9ff94f',298);
INSERT INTO artifacts VALUES(13,0,'b.log','42ffd0cd5f65392597bfd4d2b1defa4f49fd758b7ec25971c841bf765c7b4a3d',296);
INSERT INTO artifacts VALUES(14,0,'c.log','edd25f8173f497b973d4e216199a01109fa9e32b32a9bdab5156362bc3e1fb14',289);
INSERT INTO artifacts VALUES(15,0,'cases.log','3baf44d4a550bae9176698aa1fd2b755ffb37fac3b0e20f6dbd3403109309cdd',158);
INSERT INTO artifacts VALUES(16,0,'plain.log','ed229ea261f686c66ac0a78678ed0cc44b78e924207aaf4d12a74b736aa2132d',44);
CREATE TABLE failures (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    run_id INTEGER NOT NULL REFERENCES runs,
    signature_id INTEGER NOT NULL REFERENCES signatures,
    cluster_id INTEGER NOT NULL REFERENCES clusters,
    case_name TEXT,
    evidence_id INTEGER NOT NULL REFERENCES evidence
);
INSERT INTO failures VALUES(1,1,1,1,NULL,1);
INSERT INTO failures VALUES(2,2,1,1,NULL,2);
INSERT INTO failures VALUES(3,3,1,1,NULL,3);
INSERT INTO failures VALUES(4,4,2,2,NULL,4);
INSERT INTO failures VALUES(5,5,2,2,NULL,4);
INSERT INTO failures VALUES(6,6,3,3,NULL,5);
INSERT INTO failures VALUES(7,7,4,4,NULL,6);
INSERT INTO failures VALUES(8,8,5,5,NULL,7);
INSERT INTO failures VALUES(9,9,6,5,NULL,8);
INSERT INTO failures VALUES(10,10,7,11,NULL,9);
INSERT INTO failures VALUES(11,11,7,7,NULL,10);
INSERT INTO failures VALUES(12,12,8,8,NULL,11);
INSERT INTO failures VALUES(13,13,9,9,NULL,12);
INSERT INTO failures VALUES(14,14,10,10,NULL,13);
INSERT INTO failures VALUES(15,15,4,4,NULL,6);
INSERT INTO failures VALUES(16,16,4,4,NULL,6);
CREATE TABLE kept_cores (
    failure_id INTEGER PRIMARY KEY REFERENCES failures,
    run_id INTEGER NOT NULL REFERENCES runs,
    cluster_id INTEGER NOT NULL REFERENCES clusters,
    arch INTEGER NOT NULL
);
CREATE TABLE evidence (
    id INTEGER PRIMARY KEY,
    hash TEXT NOT NULL UNIQUE,
    json TEXT NOT NULL
);
INSERT INTO evidence VALUES(1,'94733daee7fd48569b37adbf260604849b127e55b1ab0de1307ca7b2eb6d8946','{"findings":[{"fields":{"kind":"panic"},"format":"go","log_line":1,"message":"test timed out after 1s","stacks":[{"frames":[{"file":"testing/testing.go","function":"testing.(*M).startAlarm.func1","line":2036}],"name":"goroutine 5"},{"frames":[{"file":"testing/testing.go","function":"testing.(*T).Run","line":1494},{"file":"testing/testing.go","function":"testing.runTests.func1","line":1846},{"file":"testing/testing.go","function":"testing.tRunner","line":1446},{"file":"testing/testing.go","function":"testing.runTests","line":1844},{"file":"testing/testing.go","function":"testing.(*M).Run","line":1726},{"file":"_testmain.go","function":"main.main","line":49}],"name":"goroutine 1"},{"frames":[{"file":"runtime/sema.go","function":"sync.runtime_SemacquireMutex","line":77},{"file":"sync/mutex.go","function":"sync.(*Mutex).lockSlow","line":171},{"file":"sync/mutex.go","function":"sync.(*Mutex).Lock","line":90},{"file":"example.org/loom/loom.go","function":"example.org/loom.(*Spool).Rewind","line":5},{"file":"example.org/loom/loom_test.go","function":"example.org/loom.TestRewind","line":3},{"file":"testing/testing.go","function":"testing.tRunner","line":1446}],"name":"goroutine 18"}]}],"reason":"an imported run failed","test":"suite","threads":[]}');
INSERT INTO evidence VALUES(2,'f360ddc26ab45870c618497ec4d90195d4b731f80b2b53017eb3442383b01f41','{"findings":[{"fields":{"kind":"panic"},"format":"go","log_line":1,"message":"test timed out after 2s","stacks":[{"frames":[{"file":"testing/testing.go","function":"testing.(*M).startAlarm.func1","line":2036}],"name":"goroutine 17"},{"frames":[{"file":"testing/testing.go","function":"testing.(*T).Run","line":1494},{"file":"testing/testing.go","function":"testing.runTests.func1","line":1846},{"file":"testing/testing.go","function":"testing.tRunner","line":1446},{"file":"testing/testing.go","function":"testing.runTests","line":1844},{"file":"testing/testing.go","function":"testing.(*M).Run","line":1726},{"file":"_testmain.go","function":"main.main","line":49}],"name":"goroutine 1"},{"frames":[{"file":"runtime/sema.go","function":"sync.runtime_SemacquireMutex","line":77},{"file":"sync/mutex.go","function":"sync.(*Mutex).lockSlow","line":171},{"file":"sync/mutex.go","function":"sync.(*Mutex).Lock","line":90},{"file":"example.org/loom/loom.go","function":"example.org/loom.(*Spool).Rewind","line":5},{"file":"example.org/loom/loom_test.go","function":"example.org/loom.TestRewind","line":3},{"file":"testing/testing.go","function":"testing.tRunner","line":1446}],"name":"goroutine 6"}]}],"reason":"an imported run failed","test":"suite","threads":[]}');
INSERT INTO evidence VALUES(3,'b83a45021f9d391557791816e9c0ba5272acf652d7afb8b44f77873a6f24490e','{"findings":[{"fields":{"kind":"panic"},"format":"go","log_line":1,"message":"test timed out after 1s","stacks":[{"frames":[{"file":"testing/testing.go","function":"testing.(*M).startAlarm.func1","line":2036}],"name":"goroutine 5"},{"frames":[{"file":"testing/testing.go","function":"testing.(*T).Run","line":1494},{"file":"testing/testing.go","function":"testing.runTests.func1","line":1846},{"file":"testing/testing.go","function":"testing.tRunner","line":1446},{"file":"testing/testing.go","function":"testing.runTests","line":1844},{"file":"testing/testing.go","function":"testing.(*M).Run","line":1726},{"file":"_testmain.go","function":"main.main","line":49}],"name":"goroutine 1"},{"frames":[{"file":"example.org/loom/loom.go","function":"example.org/loom.AwaitShuttle","line":7},{"file":"example.org/loom/loom_test.go","function":"example.org/loom.TestShuttle","line":4},{"file":"testing/testing.go","function":"testing.tRunner","line":1446}],"name":"goroutine 18"}]}],"reason":"an imported run failed","test":"suite","threads":[]}');
INSERT INTO evidence VALUES(4,'6c1c3068dc9bb6095f16f727a4d3ffb952e1a6f81edc63b480cd58be15bbd270','{"findings":[{"fields":{"signal":"SIGABRT"},"format":"shell","log_line":2,"message":"SIGABRT","stacks":[]}],"reason":"an imported run failed","test":"suite","threads":[]}');
INSERT INTO evidence VALUES(5,'edb6a497cf1573662181498e0d0f952b1a1be56a5330860d72a6a78d983d219e','{"findings":[{"fields":{"kind":"fatal error"},"format":"go","log_line":1,"message":"stripe list corrupt","stacks":[{"frames":[{"file":"/usr/local/go/src/runtime/panic.go","function":"runtime.throw","line":1020},{"file":"/usr/local/go/src/runtime/mgcwork.go","function":"runtime.drainStripe","line":311},{"file":"/usr/local/go/src/runtime/mgcmark.go","function":"runtime.gcDrain","line":1102},{"file":"/usr/local/go/src/runtime/asm_amd64.s","function":"runtime.systemstack","line":509}],"name":"runtime stack"}]}],"reason":"an imported run failed","test":"suite","threads":[]}');
INSERT INTO evidence VALUES(6,'125054a980241ad739c9173b7412608f976925e23b5eee8f41114d69b3a14dfc','{"findings":[],"reason":"an imported run failed","test":"suite","threads":[]}');
INSERT INTO evidence VALUES(7,'0fc8b49b13d16fa70336aacf598712387e61b39427ae13a2e0dded47fc614e59','{"findings":[{"asserted":true,"fields":{"kind":"assert"},"file":"D:\\b\\src\\coreclr\\vm\\card.cpp","format":"coreclr-assert","line":210,"log_line":1,"message":"!CREATE_CHECK_STRING(!\"card has no owner\")","stacks":[{"frames":[{"file":null,"function":"`Card::CheckOwner''::`1''::catch$4","line":null,"module":"CORECLR","symbol_offset":"0x9b"},{"file":null,"function":"CallSettingFrame_LookupContinuationIndex","line":null,"module":"CORECLR","symbol_offset":"0x20"},{"file":null,"function":"_FrameHandler4::CxxCallCatchBlock","line":null,"module":"CORECLR","symbol_offset":"0x1de"},{"file":null,"function":"RtlCaptureContext","line":null,"module":"NTDLL","symbol_offset":"0x3c3"},{"file":null,"function":"Card::CheckOwner","line":null,"module":"CORECLR","symbol_offset":"0x58"},{"file":null,"function":"CardTable::Walk","line":null,"module":"CORECLR","symbol_offset":"0x71"}]}]}],"reason":"an imported run failed","test":"suite","threads":[]}');
INSERT INTO evidence VALUES(8,'9ba9a100aa8b39fa925b5bd4dccdc40084db806e2bd6c81cc3c570ac16afc6a6','{"findings":[{"asserted":true,"fields":{"kind":"assert"},"file":"D:\\b\\src\\coreclr\\vm\\card.cpp","format":"coreclr-assert","line":214,"log_line":1,"message":"!CREATE_CHECK_STRING(!\"card has no owner\")","stacks":[{"frames":[{"file":null,"function":"`Card::CheckOwner''::`1''::catch$7","line":null,"module":"CORECLR","symbol_offset":"0xa3"},{"file":null,"function":"CallSettingFrame_LookupContinuationIndex","line":null,"module":"CORECLR","symbol_offset":"0x20"},{"file":null,"function":"_FrameHandler4::CxxCallCatchBlock","line":null,"module":"CORECLR","symbol_offset":"0x1de"},{"file":null,"function":"RtlCaptureContext","line":null,"module":"NTDLL","symbol_offset":"0x3c3"},{"file":null,"function":"Card::CheckOwner","line":null,"module":"CORECLR","symbol_offset":"0x60"},{"file":null,"function":"CardTable::Walk","line":null,"module":"CORECLR","symbol_offset":"0x71"}]}]}],"reason":"an imported run failed","test":"suite","threads":[]}');
INSERT INTO evidence VALUES(9,'ec246cb9ad6afa12979f6bebe5230dd9534c8a7c4ffa054e998fa6c6530253ff','{"findings":[{"asserted":true,"fields":{"compiling":"Shop.Cart:Total():int:this","kind":"assert","phase":"Morph - Global"},"format":"coreclr-assert","log_line":2,"message":"node != nullptr","stacks":[]}],"reason":"an imported run failed","test":"suite","threads":[]}');
INSERT INTO evidence VALUES(10,'efad05fa9d4039cb6255438aba07cf6c0c9ace8afdd0155f3c1e654beead79e2','{"findings":[{"asserted":true,"fields":{"compiling":"Shop.Till:Open()","kind":"assert","phase":"Generate code"},"format":"coreclr-assert","log_line":2,"message":"node != nullptr","stacks":[]}],"reason":"an imported run failed","test":"suite","threads":[]}');
INSERT INTO evidence VALUES(11,'cd7856fd68a71cfa994adc325dca6cbae61fe97e084c963024e4350b64e8c6b0','{"findings":[{"fields":{},"format":"backtrace","log_line":2,"message":"","stacks":[{"frames":[{"file":null,"function":"ExceptionalCondition","line":null,"module":"UPDATE","symbol_offset":"0x6a"},{"file":null,"function":"ReleasePoolSlot","line":null,"module":"UPDATE","symbol_offset":"0x41"}]}]}],"reason":"an imported run failed","test":"suite","threads":[]}');
INSERT INTO evidence VALUES(12,'9039b64bcced5f508b235feb0f04321ffc711be3943ff127ab12482ee0ecbb7a','{"findings":[{"fields":{},"format":"backtrace","log_line":2,"message":"","stacks":[{"frames":[{"file":null,"function":"ExceptionalCondition","line":null,"module":"VACUUM","symbol_offset":"0x6a"},{"file":null,"function":"WalkLeafPages","line":null,"module":"VACUUM","symbol_offset":"0x1c0"}]}]}],"reason":"an imported run failed","test":"suite","threads":[]}');
INSERT INTO evidence VALUES(13,'e6bb42076986089fa5f9a0df2f8fb8b5b955680b96fe9c03ec6506882688fe33','{"findings":[{"fields":{},"format":"backtrace","log_line":2,"message":"","stacks":[{"frames":[{"file":null,"function":"ExceptionalCondition","line":null,"module":"INSERT","symbol_offset":"0x6a"},{"file":null,"function":null,"line":null,"module":"INSERT","offset":"0x77110"},{"file":null,"function":"TakeFreeSlot","line":null,"module":"INSERT","symbol_offset":"0x20"}]}]}],"reason":"an imported run failed","test":"suite","threads":[]}');
CREATE TABLE cell_history (
    cell_id INTEGER PRIMARY KEY REFERENCES cells,
    runs INTEGER NOT NULL,
    passed INTEGER NOT NULL,
    hangs INTEGER NOT NULL,
    wall INTEGER NOT NULL,
    longest_pass INTEGER NOT NULL,
    peak_memory INTEGER NOT NULL,
    last_run INTEGER NOT NULL,
    commit_id INTEGER NOT NULL REFERENCES commits, -- Of the last run.
    spent INTEGER NOT NULL, -- Like `wall`, but the time on earlier commits counts for less.
    cold INTEGER NOT NULL DEFAULT 0 -- Its warm and cold runs disagreed.
);
INSERT INTO cell_history VALUES(1,16,0,0,0,0,0,1798761600000000,1,0,0);
CREATE TABLE clusters (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    title TEXT NOT NULL,
    renamed INTEGER NOT NULL DEFAULT 0, -- The title is a person's.
    outcome INTEGER NOT NULL, -- Of its first failure.
    state TEXT NOT NULL DEFAULT 'open' CHECK (state IN ('open', 'known', 'ignored', 'fixed')),
    state_changed INTEGER,
    merged_to INTEGER REFERENCES clusters,
    merged_into INTEGER REFERENCES clusters, -- Where that chain ends. If set, it has no failures.
    ticket TEXT,
    note TEXT,
    -- Kept in step with `sightings`. `count` is of search and repro runs.
    count INTEGER NOT NULL DEFAULT 0,
    archs INTEGER NOT NULL DEFAULT 0, -- A bit for each.
    first_seen INTEGER NOT NULL,
    last_seen INTEGER NOT NULL
);
INSERT INTO clusters VALUES(1,'Spool hangs',1,2,'open',NULL,NULL,NULL,NULL,NULL,3,4,1798761600000000,1798761600000000);
INSERT INTO clusters VALUES(2,'SIGABRT in suite',0,2,'open',NULL,NULL,NULL,NULL,NULL,2,4,1798761600000000,1798761600000000);
INSERT INTO clusters VALUES(3,'fatal error in runtime.throw: stripe list corrupt',0,2,'known',1798903939360364,NULL,NULL,NULL,NULL,1,4,1798761600000000,1798761600000000);
INSERT INTO clusters VALUES(4,'an imported run failed in suite',0,4,'open',NULL,NULL,NULL,NULL,NULL,3,4,1798761600000000,1798761600000000);
INSERT INTO clusters VALUES(5,'assert in `Card::CheckOwner''::`1''::catch$4: !CREATE_CHECK_STRING(!"card has no owner")',0,1,'open',NULL,NULL,NULL,NULL,NULL,2,4,1798761600000000,1798761600000000);
INSERT INTO clusters VALUES(6,'assert in `Card::CheckOwner''::`1''::catch$7: !CREATE_CHECK_STRING(!"card has no owner")',0,1,'open',NULL,5,5,NULL,NULL,0,0,1798761600000000,1798761600000000);
INSERT INTO clusters VALUES(7,'assert: node != nullptr',0,1,'open',NULL,NULL,NULL,NULL,NULL,1,4,1798761600000000,1798761600000000);
INSERT INTO clusters VALUES(8,'crash in ExceptionalCondition',0,2,'open',NULL,NULL,NULL,NULL,NULL,1,4,1798761600000000,1798761600000000);
INSERT INTO clusters VALUES(9,'crash in ExceptionalCondition',0,2,'open',NULL,NULL,NULL,NULL,NULL,1,4,1798761600000000,1798761600000000);
INSERT INTO clusters VALUES(10,'crash in ExceptionalCondition',0,2,'open',NULL,NULL,NULL,NULL,NULL,1,4,1798761600000000,1798761600000000);
INSERT INTO clusters VALUES(11,'assert: node != nullptr',0,1,'open',NULL,NULL,NULL,NULL,NULL,1,4,1798761600000000,1798761600000000);
CREATE TABLE signatures (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT NOT NULL UNIQUE,
    version INTEGER NOT NULL,
    json TEXT NOT NULL,
    detail INTEGER NOT NULL DEFAULT 0, -- Larger for one that tells more.
    home INTEGER REFERENCES clusters,
    cluster_id INTEGER NOT NULL REFERENCES clusters
);
INSERT INTO signatures VALUES(1,'panic||test timed out after #||||||||0|<testing.(*M).startAlarm.func1',1,'{"caller_offset":"0","decisive":2,"frames":["testing.(*M).startAlarm.func1"],"key":"panic||test timed out after #||||||||0|<testing.(*M).startAlarm.func1","kind":"panic","lines":[0,0,0,0],"lost_top":false,"message":"test timed out after #","offset":"0","own":1,"peers":[],"peers_vary":false,"title":"panic in testing.(*M).startAlarm.func1: test timed out after 1s","wandering":false}',121,1,1);
INSERT INTO signatures VALUES(2,'SIGABRT||||||||suite||0|',1,'{"caller_offset":"0","decisive":0,"frames":[],"key":"SIGABRT||||||||suite||0|","kind":"SIGABRT","lines":[0,0,0,0],"lost_top":false,"offset":"0","own":0,"peers":[],"peers_vary":false,"scope":"suite","title":"SIGABRT in suite","wandering":false}',16,2,2);
INSERT INTO signatures VALUES(3,'fatal error||stripe list corrupt||||||||0|<runtime.throw<runtime.drainStripe',1,'{"caller_offset":"0","decisive":2,"frames":["runtime.throw","runtime.drainStripe","runtime.gcDrain","runtime.systemstack"],"key":"fatal error||stripe list corrupt||||||||0|<runtime.throw<runtime.drainStripe","kind":"fatal error","lines":[0,0,0,0],"lost_top":false,"message":"stripe list corrupt","offset":"0","own":4,"peers":[],"peers_vary":false,"title":"fatal error in runtime.throw: stripe list corrupt","wandering":false}',124,3,3);
INSERT INTO signatures VALUES(4,'failure|an imported run failed|||||||suite||0|',1,'{"caller_offset":"0","decisive":0,"expression":"an imported run failed","frames":[],"key":"failure|an imported run failed|||||||suite||0|","kind":"failure","lines":[0,0,0,0],"lost_top":false,"offset":"0","own":0,"peers":[],"peers_vary":false,"scope":"suite","title":"an imported run failed in suite","wandering":false}',80,4,4);
INSERT INTO signatures VALUES(5,'assert|!CREATE_CHECK_STRING(!"cardhasnoowner")||card.cpp|||||||0|<`Card::CheckOwner''::`1''::catch$4',1,'{"caller_offset":"0","decisive":1,"expression":"!CREATE_CHECK_STRING(!\"cardhasnoowner\")","file":"card.cpp","frames":["`Card::CheckOwner''::`1''::catch$4","CallSettingFrame_LookupContinuationIndex","_FrameHandler4::CxxCallCatchBlock","Card::CheckOwner","CardTable::Walk"],"key":"assert|!CREATE_CHECK_STRING(!\"cardhasnoowner\")||card.cpp|||||||0|<`Card::CheckOwner''::`1''::catch$4","kind":"assert","lines":[0,0,0,0],"lost_top":true,"offset":"0","own":5,"peers":[],"peers_vary":false,"title":"assert in `Card::CheckOwner''::`1''::catch$4: !CREATE_CHECK_STRING(!\"card has no owner\")","wandering":false}',118,5,5);
INSERT INTO signatures VALUES(6,'assert|!CREATE_CHECK_STRING(!"cardhasnoowner")||card.cpp|||||||0|<`Card::CheckOwner''::`1''::catch$7',1,'{"caller_offset":"0","decisive":1,"expression":"!CREATE_CHECK_STRING(!\"cardhasnoowner\")","file":"card.cpp","frames":["`Card::CheckOwner''::`1''::catch$7","CallSettingFrame_LookupContinuationIndex","_FrameHandler4::CxxCallCatchBlock","Card::CheckOwner","CardTable::Walk"],"key":"assert|!CREATE_CHECK_STRING(!\"cardhasnoowner\")||card.cpp|||||||0|<`Card::CheckOwner''::`1''::catch$7","kind":"assert","lines":[0,0,0,0],"lost_top":true,"offset":"0","own":5,"peers":[],"peers_vary":false,"title":"assert in `Card::CheckOwner''::`1''::catch$7: !CREATE_CHECK_STRING(!\"card has no owner\")","wandering":false}',118,6,5);
INSERT INTO signatures VALUES(7,'assert|node!=0|||||||||0|',1,'{"caller_offset":"0","decisive":0,"expression":"node!=0","frames":[],"key":"assert|node!=0|||||||||0|","kind":"assert","lines":[0,0,0,0],"lost_top":false,"offset":"0","own":0,"peers":[],"peers_vary":false,"title":"assert: node != nullptr","wandering":false}',80,7,7);
INSERT INTO signatures VALUES(8,'crash||||||||||0|<ExceptionalCondition<ReleasePoolSlot',1,'{"caller_offset":"0","decisive":2,"frames":["ExceptionalCondition","ReleasePoolSlot"],"key":"crash||||||||||0|<ExceptionalCondition<ReleasePoolSlot","kind":"crash","lines":[0,0,0,0],"lost_top":true,"offset":"0","own":2,"peers":[],"peers_vary":false,"title":"crash in ExceptionalCondition","wandering":false}',34,8,8);
INSERT INTO signatures VALUES(9,'crash||||||||||0|<ExceptionalCondition<WalkLeafPages',1,'{"caller_offset":"0","decisive":2,"frames":["ExceptionalCondition","WalkLeafPages"],"key":"crash||||||||||0|<ExceptionalCondition<WalkLeafPages","kind":"crash","lines":[0,0,0,0],"lost_top":true,"offset":"0","own":2,"peers":[],"peers_vary":false,"title":"crash in ExceptionalCondition","wandering":false}',34,9,9);
INSERT INTO signatures VALUES(10,'crash||||||||||0|<ExceptionalCondition<?',1,'{"caller_offset":"0","decisive":2,"frames":["ExceptionalCondition","?","TakeFreeSlot"],"key":"crash||||||||||0|<ExceptionalCondition<?","kind":"crash","lines":[0,0,0,0],"lost_top":true,"offset":"0","own":3,"peers":[],"peers_vary":false,"title":"crash in ExceptionalCondition","wandering":false}',35,10,10);
CREATE TABLE signature_terms (
    term TEXT NOT NULL,
    signature_id INTEGER NOT NULL REFERENCES signatures,
    PRIMARY KEY (term, signature_id)
) WITHOUT ROWID;
INSERT INTO signature_terms VALUES('!CREATE_CHECK_STRING(!"cardhasnoowner")',5);
INSERT INTO signature_terms VALUES('!CREATE_CHECK_STRING(!"cardhasnoowner")',6);
INSERT INTO signature_terms VALUES('CallSettingFrame_LookupContinuationIndex',5);
INSERT INTO signature_terms VALUES('CallSettingFrame_LookupContinuationIndex',6);
INSERT INTO signature_terms VALUES('ExceptionalCondition',8);
INSERT INTO signature_terms VALUES('ExceptionalCondition',9);
INSERT INTO signature_terms VALUES('ExceptionalCondition',10);
INSERT INTO signature_terms VALUES('ReleasePoolSlot',8);
INSERT INTO signature_terms VALUES('WalkLeafPages',9);
INSERT INTO signature_terms VALUES('an imported run failed',4);
INSERT INTO signature_terms VALUES('card.cpp',5);
INSERT INTO signature_terms VALUES('card.cpp',6);
INSERT INTO signature_terms VALUES('catch$4',5);
INSERT INTO signature_terms VALUES('catch$7',6);
INSERT INTO signature_terms VALUES('drainStripe',3);
INSERT INTO signature_terms VALUES('func1',1);
INSERT INTO signature_terms VALUES('node!=0',7);
INSERT INTO signature_terms VALUES('throw',3);
CREATE TABLE clustering (epoch INTEGER NOT NULL);
INSERT INTO clustering VALUES(1);
CREATE TABLE pins (
    failure_id INTEGER PRIMARY KEY REFERENCES failures,
    home INTEGER NOT NULL REFERENCES clusters
);
INSERT INTO pins VALUES(10,11);
CREATE TABLE sightings (
    cluster_id INTEGER NOT NULL,
    signature_id INTEGER NOT NULL,
    arch INTEGER NOT NULL,
    engine INTEGER NOT NULL,
    purpose INTEGER NOT NULL,
    stalls INTEGER NOT NULL,
    count INTEGER NOT NULL,
    first_seen INTEGER NOT NULL,
    last_seen INTEGER NOT NULL,
    last_failure INTEGER NOT NULL,
    PRIMARY KEY (cluster_id, signature_id, arch, engine, purpose, stalls)
) WITHOUT ROWID;
INSERT INTO sightings VALUES(1,1,2,-1,0,0,3,1798761600000000,1798761600000000,3);
INSERT INTO sightings VALUES(2,2,2,-1,0,0,2,1798761600000000,1798761600000000,5);
INSERT INTO sightings VALUES(3,3,2,-1,0,0,1,1798761600000000,1798761600000000,6);
INSERT INTO sightings VALUES(4,4,2,-1,0,0,3,1798761600000000,1798761600000000,16);
INSERT INTO sightings VALUES(5,5,2,-1,0,0,1,1798761600000000,1798761600000000,8);
INSERT INTO sightings VALUES(5,6,2,-1,0,0,1,1798761600000000,1798761600000000,9);
INSERT INTO sightings VALUES(7,7,2,-1,0,0,1,1798761600000000,1798761600000000,11);
INSERT INTO sightings VALUES(8,8,2,-1,0,0,1,1798761600000000,1798761600000000,12);
INSERT INTO sightings VALUES(9,9,2,-1,0,0,1,1798761600000000,1798761600000000,13);
INSERT INTO sightings VALUES(10,10,2,-1,0,0,1,1798761600000000,1798761600000000,14);
INSERT INTO sightings VALUES(11,7,2,-1,0,0,1,1798761600000000,1798761600000000,10);
CREATE TABLE edits (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    time INTEGER NOT NULL,
    kind TEXT NOT NULL,
    cluster_id INTEGER REFERENCES clusters,
    other_id INTEGER REFERENCES clusters, -- What it was merged into, or split from.
    text TEXT NOT NULL,
    before TEXT NOT NULL, -- JSON: what undoing it needs.
    undone INTEGER -- When.
);
INSERT INTO edits VALUES(1,1798903939332167,'title',1,NULL,'set the title of cluster 1 to "Spool hangs"','{"extra":0,"value":"panic in testing.(*M).startAlarm.func1: test timed out after 1s"}',NULL);
INSERT INTO edits VALUES(2,1798903939360608,'state',3,NULL,'set the state of cluster 3 to "known"','{"extra":null,"value":"open"}',NULL);
INSERT INTO edits VALUES(3,1798903939386506,'merge',6,5,'merged cluster 6 into 5','{}',NULL);
INSERT INTO edits VALUES(4,1798903939424112,'split',11,7,'split cluster 11 from 7','{"failures":[{"home":null,"id":10}],"signatures":[]}',NULL);
CREATE TABLE known_rules (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    text TEXT NOT NULL,
    is_pattern INTEGER NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('known', 'ignored')),
    ticket TEXT,
    active INTEGER NOT NULL DEFAULT 1,
    cluster_id INTEGER REFERENCES clusters -- Takes the matching failures that have no signature.
);
CREATE TABLE known_marks (
    rule_id INTEGER NOT NULL REFERENCES known_rules,
    cluster_id INTEGER NOT NULL REFERENCES clusters,
    time INTEGER NOT NULL,
    gave_ticket INTEGER NOT NULL,
    PRIMARY KEY (rule_id, cluster_id)
) WITHOUT ROWID;
CREATE TABLE imports (key TEXT PRIMARY KEY) WITHOUT ROWID;
INSERT INTO imports VALUES('0587a60a47cdd9c6ed1e0e3fd9f41c70f550c3e2778758166011b8210c72bece');
INSERT INTO imports VALUES('0fb1a3501b685f3d1fb02c3cb7bd5e9deeaf8b5e54969b2ae32e813032fbc260');
INSERT INTO imports VALUES('12dc6fd9425acd9e6d3cab6cbf28af541b51c2fd2c94ce0e68807270a52e88dc');
INSERT INTO imports VALUES('2349e30ec32dd1d6ba7c120ec7a46d3ff1db54f336b16d2bf14fc64fe4f489c6');
INSERT INTO imports VALUES('3d0028767a9dce1dc3465ee3aa04727d0d1976e072a78dced9622ac961fc1e13');
INSERT INTO imports VALUES('4113686a56702c97f11f49c2a0b7ca501200ad3b9b1c3375b4b156233d7b7942');
INSERT INTO imports VALUES('60fffb69c0fd0932df0d3dcabffcb2d3354a2d7570ad0ce63f79e1a73fc8e517');
INSERT INTO imports VALUES('8e2631c1d0a3e07eb62d497ed1881ee2287c96d9b6eb75cddb391331b3bd8da7');
INSERT INTO imports VALUES('9644500ff8288ec97717b95ade5e9e0fee9e68d568fd2e712c451d71e78413eb');
INSERT INTO imports VALUES('97b05cea04caff2ee09f00daee005ecd73a4b564598e3c73aea51425cdfa6f6b');
INSERT INTO imports VALUES('ad53f41c9e535a23991bf14a5cb9c256f1d2ffff227572a9e7d1df72f92a927f');
INSERT INTO imports VALUES('ca3f18fd7e6694ef073249a0ff6701a242679c0bef5039bab2f41d65fda2322f');
INSERT INTO imports VALUES('ca450af3d4eb61fb601327938bc9f1dce6868745b02f5fcfb6fa802a547c97f4');
INSERT INTO imports VALUES('d5367140c4495dd545c0e8e84d1703d1e3538ca8aa6186b578f0c08a95a81fe1');
INSERT INTO imports VALUES('f3f7179caf5c34d620d43418809f65d517f2ff163b6a6e4858f004e91aed75a9');
INSERT INTO imports VALUES('fa35221be8ed92fe5b93483fea09ddc38a710a4bb995498aef409d134475cb19');
CREATE TABLE recipes (
    cluster_id INTEGER PRIMARY KEY REFERENCES clusters ON DELETE CASCADE,
    failure_id INTEGER NOT NULL, -- The one that was shrunk. It may since have been deleted.
    cell_id INTEGER NOT NULL,
    commit_id INTEGER NOT NULL,
    seed INTEGER NOT NULL,
    plan BLOB, -- NULL if it needs no stalls, or none were found that help.
    hits INTEGER NOT NULL,
    runs INTEGER NOT NULL,
    deadline INTEGER NOT NULL, -- It also fails when the whole process is merely paused.
    stalls TEXT NOT NULL, -- JSON: the plan's stalls, by symbol and source position.
    suspects TEXT NOT NULL, -- JSON
    attempts INTEGER NOT NULL DEFAULT 1,
    newest_failure INTEGER NOT NULL -- When it was last attempted.
);
CREATE TABLE bisections (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT NOT NULL UNIQUE, -- A hash of the question.
    cluster_id INTEGER REFERENCES clusters, -- NULL for a command or a knob.
    fix INTEGER NOT NULL,
    setup TEXT NOT NULL, -- JSON: what was chosen at the start, and must not move.
    updated INTEGER NOT NULL,
    finished INTEGER NOT NULL DEFAULT 0,
    report TEXT -- JSON, as `farm bisect --json` prints it.
);
CREATE TABLE bisection_counts (
    bisection_id INTEGER NOT NULL REFERENCES bisections ON DELETE CASCADE,
    point TEXT NOT NULL, -- A commit, or a knob's value.
    series TEXT NOT NULL, -- Names the way it was run. Series are never pooled.
    phase INTEGER NOT NULL,
    hits INTEGER NOT NULL,
    passes INTEGER NOT NULL,
    others INTEGER NOT NULL,
    builds INTEGER NOT NULL,
    time INTEGER NOT NULL,
    problem TEXT, -- Why it could not be tested, the last time that was tried.
    PRIMARY KEY (bisection_id, point, series, phase)
) WITHOUT ROWID;
CREATE TABLE cross_checks (
    cluster_id INTEGER PRIMARY KEY REFERENCES clusters ON DELETE CASCADE,
    job TEXT NOT NULL, -- The key of the job on the second engine. Counts add up while it stays.
    cell TEXT NOT NULL, -- Its name.
    engine INTEGER NOT NULL,
    hits INTEGER NOT NULL,
    passes INTEGER NOT NULL,
    others INTEGER NOT NULL,
    control_hits INTEGER NOT NULL,
    control_runs INTEGER NOT NULL,
    finished INTEGER NOT NULL, -- 0 if it was stopped before its budget was spent.
    problem TEXT -- Why it could not be retried.
);
CREATE TABLE worker_flags (
    worker_id INTEGER NOT NULL REFERENCES workers,
    first_day INTEGER NOT NULL,
    last_day INTEGER, -- NULL while it lasts.
    rate REAL NOT NULL, -- Of all its runs, when it was flagged.
    reason TEXT NOT NULL,
    PRIMARY KEY (worker_id, first_day)
) WITHOUT ROWID;
CREATE TABLE worker_review (farm_runs INTEGER NOT NULL);
INSERT INTO worker_review VALUES(16);
CREATE TABLE alerts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL CHECK (kind IN ('new', 'regression', 'reopened', 'culprit', 'gone')),
    cluster_id INTEGER NOT NULL REFERENCES clusters,
    key NOT NULL,
    time INTEGER NOT NULL,
    text TEXT NOT NULL,
    UNIQUE (cluster_id, kind, key)
);
INSERT INTO alerts VALUES(1,'new',1,0,1798761600000000,'first seen in suite');
INSERT INTO alerts VALUES(2,'new',2,0,1798761600000000,'first seen in suite');
INSERT INTO alerts VALUES(3,'new',3,0,1798761600000000,'first seen in suite');
INSERT INTO alerts VALUES(4,'new',4,0,1798761600000000,'first seen in suite');
INSERT INTO alerts VALUES(5,'new',5,0,1798761600000000,'first seen in suite');
INSERT INTO alerts VALUES(6,'new',6,0,1798761600000000,'first seen in suite');
INSERT INTO alerts VALUES(7,'new',7,0,1798761600000000,'first seen in suite');
INSERT INTO alerts VALUES(8,'new',8,0,1798761600000000,'first seen in suite');
INSERT INTO alerts VALUES(9,'new',9,0,1798761600000000,'first seen in suite');
INSERT INTO alerts VALUES(10,'new',10,0,1798761600000000,'first seen in suite');
CREATE TABLE trends (
    cluster_id INTEGER PRIMARY KEY REFERENCES clusters,
    reviewed INTEGER NOT NULL,
    farm_runs INTEGER NOT NULL, -- These two show whether there is anything new to review.
    count INTEGER NOT NULL,
    direction TEXT CHECK (direction IN ('rose', 'stopped')),
    text TEXT,
    from_commit INTEGER REFERENCES commits,
    to_commit INTEGER REFERENCES commits
);
INSERT INTO trends VALUES(1,1798903939298585,16,3,NULL,NULL,NULL,NULL);
INSERT INTO trends VALUES(4,1798903939298661,16,3,NULL,NULL,NULL,NULL);
CREATE TABLE nights (
    id INTEGER PRIMARY KEY,
    started INTEGER NOT NULL,
    ended INTEGER,
    coverage TEXT -- JSON, once it has ended. Only the latest night keeps it.
);
CREATE TABLE folded_runs (
    span INTEGER NOT NULL, -- When it starts.
    test TEXT NOT NULL,
    last INTEGER NOT NULL, -- When the last of these finished.
    passed INTEGER NOT NULL,
    skipped INTEGER NOT NULL,
    infra INTEGER NOT NULL,
    wall INTEGER NOT NULL,
    PRIMARY KEY (span, test)
) WITHOUT ROWID;
CREATE TABLE channels (
    name TEXT PRIMARY KEY,
    last_alert INTEGER NOT NULL
) WITHOUT ROWID;
CREATE TABLE outbox (
    channel TEXT NOT NULL REFERENCES channels,
    alert_id INTEGER NOT NULL REFERENCES alerts,
    attempts INTEGER NOT NULL DEFAULT 0,
    next_try INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (channel, alert_id)
) WITHOUT ROWID;
CREATE TABLE rate_cells (
    cell_id INTEGER NOT NULL,
    stalls INTEGER NOT NULL,
    runs INTEGER NOT NULL,
    failed INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (cell_id, stalls)
) WITHOUT ROWID;
INSERT INTO rate_cells VALUES(1,0,16,16);
CREATE TABLE rate_tests (
    test TEXT NOT NULL,
    stalls INTEGER NOT NULL,
    runs INTEGER NOT NULL,
    failed INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (test, stalls)
) WITHOUT ROWID;
INSERT INTO rate_tests VALUES('suite',0,16,16);
CREATE TABLE rate_test_days (
    day INTEGER NOT NULL,
    test TEXT NOT NULL,
    stalls INTEGER NOT NULL,
    runs INTEGER NOT NULL,
    failed INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (day, test, stalls)
) WITHOUT ROWID;
INSERT INTO rate_test_days VALUES(20819,'suite',0,16,16);
CREATE TABLE rate_days (
    day INTEGER NOT NULL,
    commit_id INTEGER NOT NULL,
    arch INTEGER NOT NULL,
    config TEXT NOT NULL,
    flavour TEXT NOT NULL,
    stalls INTEGER NOT NULL,
    runs INTEGER NOT NULL,
    failed INTEGER NOT NULL,
    PRIMARY KEY (day, commit_id, arch, config, flavour, stalls)
) WITHOUT ROWID;
INSERT INTO rate_days VALUES(20819,1,2,'normal','default',0,16,16);
CREATE TABLE rate_workers (
    worker_id INTEGER NOT NULL,
    day INTEGER NOT NULL,
    stalls INTEGER NOT NULL,
    runs INTEGER NOT NULL,
    failed INTEGER NOT NULL,
    PRIMARY KEY (worker_id, day, stalls)
) WITHOUT ROWID;
INSERT INTO rate_workers VALUES(2,20819,0,16,16);
CREATE TABLE rate_worker_tests (
    stalls INTEGER NOT NULL,
    worker_id INTEGER NOT NULL,
    test TEXT NOT NULL,
    runs INTEGER NOT NULL,
    failed INTEGER NOT NULL,
    PRIMARY KEY (stalls, worker_id, test)
) WITHOUT ROWID;
INSERT INTO rate_worker_tests VALUES(0,2,'suite',16,16);
CREATE TABLE rate_worker_places (
    day INTEGER NOT NULL,
    commit_id INTEGER NOT NULL,
    worker_id INTEGER NOT NULL,
    arch INTEGER NOT NULL,
    config TEXT NOT NULL,
    flavour TEXT NOT NULL,
    stalls INTEGER NOT NULL,
    runs INTEGER NOT NULL,
    failed INTEGER NOT NULL,
    PRIMARY KEY (day, commit_id, worker_id, arch, config, flavour, stalls)
) WITHOUT ROWID;
INSERT INTO rate_worker_places VALUES(20819,1,2,2,'normal','default',0,16,16);
CREATE TABLE cluster_counts (
    cluster_id INTEGER NOT NULL,
    cell_id INTEGER NOT NULL,
    day INTEGER NOT NULL,
    commit_id INTEGER NOT NULL,
    worker_id INTEGER NOT NULL,
    engine INTEGER NOT NULL,
    stalls INTEGER NOT NULL,
    failed INTEGER NOT NULL,
    PRIMARY KEY (cluster_id, cell_id, day, commit_id, worker_id, engine, stalls)
) WITHOUT ROWID;
INSERT INTO cluster_counts VALUES(1,1,20819,1,2,1,0,3);
INSERT INTO cluster_counts VALUES(2,1,20819,1,2,1,0,2);
INSERT INTO cluster_counts VALUES(3,1,20819,1,2,1,0,1);
INSERT INTO cluster_counts VALUES(4,1,20819,1,2,1,0,3);
INSERT INTO cluster_counts VALUES(5,1,20819,1,2,1,0,2);
INSERT INTO cluster_counts VALUES(6,1,20819,1,2,1,0,0);
INSERT INTO cluster_counts VALUES(7,1,20819,1,2,1,0,1);
INSERT INTO cluster_counts VALUES(8,1,20819,1,2,1,0,1);
INSERT INTO cluster_counts VALUES(9,1,20819,1,2,1,0,1);
INSERT INTO cluster_counts VALUES(10,1,20819,1,2,1,0,1);
INSERT INTO cluster_counts VALUES(11,1,20819,1,2,1,0,1);
CREATE TABLE rate_cluster_tests (
    cluster_id INTEGER NOT NULL,
    test TEXT NOT NULL,
    failed INTEGER NOT NULL,
    PRIMARY KEY (cluster_id, test)
) WITHOUT ROWID;
INSERT INTO rate_cluster_tests VALUES(1,'suite',3);
INSERT INTO rate_cluster_tests VALUES(2,'suite',2);
INSERT INTO rate_cluster_tests VALUES(3,'suite',1);
INSERT INTO rate_cluster_tests VALUES(4,'suite',3);
INSERT INTO rate_cluster_tests VALUES(5,'suite',2);
INSERT INTO rate_cluster_tests VALUES(6,'suite',0);
INSERT INTO rate_cluster_tests VALUES(7,'suite',1);
INSERT INTO rate_cluster_tests VALUES(8,'suite',1);
INSERT INTO rate_cluster_tests VALUES(9,'suite',1);
INSERT INTO rate_cluster_tests VALUES(10,'suite',1);
INSERT INTO rate_cluster_tests VALUES(11,'suite',1);
CREATE TABLE rate_cluster_days (
    cluster_id INTEGER NOT NULL,
    day INTEGER NOT NULL,
    commit_id INTEGER NOT NULL,
    failed INTEGER NOT NULL,
    PRIMARY KEY (cluster_id, day, commit_id)
) WITHOUT ROWID;
INSERT INTO rate_cluster_days VALUES(1,20819,1,3);
INSERT INTO rate_cluster_days VALUES(2,20819,1,2);
INSERT INTO rate_cluster_days VALUES(3,20819,1,1);
INSERT INTO rate_cluster_days VALUES(4,20819,1,3);
INSERT INTO rate_cluster_days VALUES(5,20819,1,2);
INSERT INTO rate_cluster_days VALUES(6,20819,1,0);
INSERT INTO rate_cluster_days VALUES(7,20819,1,1);
INSERT INTO rate_cluster_days VALUES(8,20819,1,1);
INSERT INTO rate_cluster_days VALUES(9,20819,1,1);
INSERT INTO rate_cluster_days VALUES(10,20819,1,1);
INSERT INTO rate_cluster_days VALUES(11,20819,1,1);
CREATE TABLE rate_cluster_places (
    cluster_id INTEGER NOT NULL,
    arch INTEGER NOT NULL,
    config TEXT NOT NULL,
    flavour TEXT NOT NULL,
    failed INTEGER NOT NULL,
    PRIMARY KEY (cluster_id, arch, config, flavour)
) WITHOUT ROWID;
INSERT INTO rate_cluster_places VALUES(1,2,'normal','default',3);
INSERT INTO rate_cluster_places VALUES(2,2,'normal','default',2);
INSERT INTO rate_cluster_places VALUES(3,2,'normal','default',1);
INSERT INTO rate_cluster_places VALUES(4,2,'normal','default',3);
INSERT INTO rate_cluster_places VALUES(5,2,'normal','default',2);
INSERT INTO rate_cluster_places VALUES(6,2,'normal','default',0);
INSERT INTO rate_cluster_places VALUES(7,2,'normal','default',1);
INSERT INTO rate_cluster_places VALUES(8,2,'normal','default',1);
INSERT INTO rate_cluster_places VALUES(9,2,'normal','default',1);
INSERT INTO rate_cluster_places VALUES(10,2,'normal','default',1);
INSERT INTO rate_cluster_places VALUES(11,2,'normal','default',1);
CREATE TABLE worker_sessions (
    instance TEXT PRIMARY KEY,
    worker_id INTEGER NOT NULL REFERENCES workers,
    slots INTEGER NOT NULL,
    engines TEXT NOT NULL, -- JSON: the architectures of each.
    builds INTEGER NOT NULL,
    started INTEGER NOT NULL,
    last_seen INTEGER NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('working', 'idle', 'draining', 'left')),
    last_result INTEGER NOT NULL DEFAULT 0, -- Its results up to this number are stored.
    wanted TEXT NOT NULL DEFAULT '[]' -- JSON: the last answer's, in case that was lost.
) WITHOUT ROWID;
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('runs',16);
INSERT INTO sqlite_sequence VALUES('clusters',11);
INSERT INTO sqlite_sequence VALUES('signatures',10);
INSERT INTO sqlite_sequence VALUES('alerts',10);
INSERT INTO sqlite_sequence VALUES('failures',16);
INSERT INTO sqlite_sequence VALUES('edits',4);
CREATE INDEX builds_by_log ON builds (log);
CREATE INDEX runs_not_passed ON runs (cell_id, id) WHERE outcome != 0;
CREATE INDEX artifacts_by_hash ON artifacts (hash);
CREATE TRIGGER run_dropped AFTER DELETE ON runs WHEN old.outcome != 0 BEGIN
    DELETE FROM artifacts WHERE run_id = old.id;
END;
CREATE INDEX failures_by_run ON failures (run_id);
CREATE INDEX failures_by_cluster ON failures (cluster_id, id);
CREATE INDEX kept_cores_by_cluster ON kept_cores (cluster_id, arch);
CREATE TRIGGER core_kept AFTER INSERT ON artifacts WHEN new.kind = 1 BEGIN
    INSERT OR IGNORE INTO kept_cores
    SELECT failures.id, run_id, cluster_id, arch
    FROM failures JOIN runs ON runs.id = run_id JOIN cells ON cells.id = cell_id
    WHERE run_id = new.run_id;
END;
CREATE TRIGGER core_dropped AFTER DELETE ON artifacts WHEN old.kind = 1 BEGIN
    DELETE FROM kept_cores WHERE failure_id IN (SELECT id FROM failures WHERE run_id = old.run_id);
END;
CREATE TRIGGER core_moved AFTER UPDATE OF cluster_id ON failures BEGIN
    UPDATE kept_cores SET cluster_id = new.cluster_id WHERE failure_id = new.id;
END;
CREATE INDEX clusters_merged ON clusters (merged_into) WHERE merged_into IS NOT NULL;
CREATE INDEX signatures_by_cluster ON signatures (cluster_id);
CREATE VIEW add_sighting (failure_id, run_id, cluster_id, signature_id, count) AS
SELECT 0, 0, 0, 0, 0;
CREATE TRIGGER add_sighting INSTEAD OF INSERT ON add_sighting BEGIN
    INSERT INTO sightings
    SELECT new.cluster_id, new.signature_id, arch, iif(job_id IS NULL, -1, engine), purpose, stalls,
        new.count, finished, finished, new.failure_id
    FROM runs JOIN cells ON cells.id = cell_id WHERE runs.id = new.run_id
    ON CONFLICT DO UPDATE SET count = count + excluded.count,
        first_seen = min(first_seen, excluded.first_seen),
        last_seen = max(last_seen, excluded.last_seen),
        last_failure = max(last_failure, excluded.last_failure);
END;
CREATE TRIGGER sight_new_failure AFTER INSERT ON failures BEGIN
    INSERT INTO add_sighting VALUES (new.id, new.run_id, new.cluster_id, new.signature_id, 1);
END;
CREATE TRIGGER sight_moved_failure AFTER UPDATE OF cluster_id, signature_id ON failures BEGIN
    INSERT INTO add_sighting VALUES (old.id, old.run_id, old.cluster_id, old.signature_id, -1),
        (new.id, new.run_id, new.cluster_id, new.signature_id, 1);
END;
CREATE INDEX edits_by_cluster ON edits (cluster_id);
CREATE INDEX edits_by_other ON edits (other_id) WHERE other_id IS NOT NULL;
CREATE INDEX bisections_by_cluster ON bisections (cluster_id, fix, updated);
CREATE INDEX alerts_by_time ON alerts (time);
CREATE INDEX trends_by_direction ON trends (direction) WHERE direction IS NOT NULL;
CREATE INDEX nights_by_start ON nights (started);
CREATE TRIGGER alert_withdrawn AFTER DELETE ON alerts BEGIN
    DELETE FROM outbox WHERE alert_id = old.id;
END;
CREATE INDEX rate_cells_by_failed ON rate_cells (stalls, failed DESC);
CREATE INDEX rate_tests_by_failed ON rate_tests (stalls, failed DESC);
CREATE INDEX rate_test_days_failing ON rate_test_days (stalls, day, failed) WHERE failed > 0;
CREATE INDEX rate_cluster_tests_by_failed ON rate_cluster_tests (cluster_id, failed DESC);
CREATE INDEX rate_cluster_tests_by_test ON rate_cluster_tests (test);
CREATE INDEX counts_failing ON counts (stalls, day, failed) WHERE failed > 0 AND purpose = 0;
CREATE INDEX clusters_by_count ON clusters (count DESC);
CREATE INDEX clusters_by_first_seen ON clusters (first_seen DESC);
CREATE INDEX clusters_by_last_seen ON clusters (last_seen DESC);
CREATE INDEX clusters_by_state ON clusters (state) WHERE merged_into IS NULL AND count > 0;
CREATE INDEX local_commits ON commits (id) WHERE local;
CREATE INDEX cells_in_quarantine ON cells (test) WHERE quarantined;
CREATE INDEX cells_untested ON cells (untested) WHERE untested IS NOT NULL;
CREATE INDEX runs_by_time ON runs (finished, purpose);
CREATE INDEX runs_not_passed_by_time ON runs (finished) WHERE outcome != 0;
CREATE VIEW flagged_days AS
SELECT worker_id, first_day, coalesce(last_day, 1 << 30) AS last_day FROM worker_flags;
CREATE VIEW judged_counts AS
SELECT cell_id, day, commit_id, worker_id, engine, stalls, passed + failed AS runs, failed,
    commit_id IN (SELECT id FROM commits WHERE local) AS local,
    worker_id IN (SELECT worker_id FROM worker_flags) AND EXISTS (SELECT 1 FROM flagged_days f
        WHERE f.worker_id = c.worker_id AND day BETWEEN first_day AND last_day) AS flagged
FROM counts c WHERE purpose = 0;
CREATE VIEW search_counts AS
SELECT c.*, test, arch, config, flavour FROM cells CROSS JOIN judged_counts c ON cell_id = id;
CREATE VIEW failing_counts AS
SELECT c.*, test, arch, config, flavour FROM judged_counts c CROSS JOIN cells ON cell_id = id
WHERE failed > 0;
CREATE VIEW search_failures AS
SELECT cluster_id, cell_id, test, arch, config, flavour, day, commit_id, worker_id, engine, stalls,
    failed,
    commit_id IN (SELECT id FROM commits WHERE local) AS local,
    worker_id IN (SELECT worker_id FROM worker_flags) AND EXISTS (SELECT 1 FROM flagged_days f
        WHERE f.worker_id = c.worker_id AND day BETWEEN first_day AND last_day) AS flagged
FROM cluster_counts c JOIN cells ON cell_id = cells.id;
CREATE VIEW add_runs (cell_id, day, commit_id, stalls, runs, failed) AS SELECT 0, 0, 0, 0, 0, 0;
CREATE TRIGGER add_runs INSTEAD OF INSERT ON add_runs BEGIN
    -- `failed` is set apart, so that a pass touches no index.
    INSERT INTO rate_cells (cell_id, stalls, runs) VALUES (new.cell_id, new.stalls, new.runs)
    ON CONFLICT DO UPDATE SET runs = runs + excluded.runs;
    UPDATE rate_cells SET failed = failed + new.failed
    WHERE new.failed AND cell_id = new.cell_id AND stalls = new.stalls;

    INSERT INTO rate_tests (test, stalls, runs)
    SELECT test, new.stalls, new.runs FROM cells WHERE id = new.cell_id
    ON CONFLICT DO UPDATE SET runs = runs + excluded.runs;
    UPDATE rate_tests SET failed = failed + new.failed
    WHERE new.failed AND test = (SELECT test FROM cells WHERE id = new.cell_id)
        AND stalls = new.stalls;

    INSERT INTO rate_test_days (day, test, stalls, runs)
    SELECT new.day, test, new.stalls, new.runs FROM cells WHERE id = new.cell_id
    ON CONFLICT DO UPDATE SET runs = runs + excluded.runs;
    UPDATE rate_test_days SET failed = failed + new.failed
    WHERE new.failed AND day = new.day AND test = (SELECT test FROM cells WHERE id = new.cell_id)
        AND stalls = new.stalls;

    INSERT INTO rate_days
    SELECT new.day, new.commit_id, arch, config, flavour, new.stalls, new.runs, new.failed
    FROM cells WHERE id = new.cell_id
    ON CONFLICT DO UPDATE SET runs = runs + excluded.runs, failed = failed + excluded.failed;
END
;
CREATE VIEW add_failures (cluster_id, cell_id, day, commit_id, failed) AS SELECT 0, 0, 0, 0, 0;
CREATE TRIGGER add_failures INSTEAD OF INSERT ON add_failures BEGIN
    INSERT INTO rate_cluster_tests
    SELECT new.cluster_id, test, new.failed FROM cells WHERE id = new.cell_id
    ON CONFLICT DO UPDATE SET failed = failed + excluded.failed;

    INSERT INTO rate_cluster_days VALUES (new.cluster_id, new.day, new.commit_id, new.failed)
    ON CONFLICT DO UPDATE SET failed = failed + excluded.failed;

    INSERT INTO rate_cluster_places
    SELECT new.cluster_id, arch, config, flavour, new.failed FROM cells WHERE id = new.cell_id
    ON CONFLICT DO UPDATE SET failed = failed + excluded.failed;

    UPDATE trends SET direction = NULL, text = NULL
    WHERE cluster_id = new.cluster_id AND direction = 'stopped';
END;
CREATE VIEW add_branch_runs (cell_id, day, commit_id, worker_id, stalls, runs, failed) AS
SELECT 0, 0, 0, 0, 0, 0, 0;
CREATE TRIGGER add_worker_runs INSTEAD OF INSERT ON add_branch_runs BEGIN
    INSERT INTO rate_workers VALUES (new.worker_id, new.day, new.stalls, new.runs, new.failed)
    ON CONFLICT DO UPDATE SET runs = runs + excluded.runs, failed = failed + excluded.failed;

    INSERT INTO rate_worker_tests
    SELECT new.stalls, new.worker_id, test, new.runs, new.failed FROM cells WHERE id = new.cell_id
    ON CONFLICT DO UPDATE SET runs = runs + excluded.runs, failed = failed + excluded.failed;

    INSERT INTO rate_worker_places
    SELECT new.day, new.commit_id, new.worker_id, arch, config, flavour, new.stalls, new.runs,
        new.failed
    FROM cells WHERE id = new.cell_id
    ON CONFLICT DO UPDATE SET runs = runs + excluded.runs, failed = failed + excluded.failed;
END;
CREATE TRIGGER add_trusted_runs INSTEAD OF INSERT ON add_branch_runs
WHEN NOT EXISTS (SELECT 1 FROM flagged_days
    WHERE worker_id = new.worker_id AND new.day BETWEEN first_day AND last_day) BEGIN
    INSERT INTO add_runs
    VALUES (new.cell_id, new.day, new.commit_id, new.stalls, new.runs, new.failed);
END;
CREATE TRIGGER rate_new_count AFTER INSERT ON counts
WHEN new.purpose = 0 AND new.passed + new.failed
    AND NOT (SELECT local FROM commits WHERE id = new.commit_id) BEGIN
    INSERT INTO add_branch_runs VALUES (new.cell_id, new.day, new.commit_id, new.worker_id,
        new.stalls, new.passed + new.failed, new.failed);
END;
CREATE TRIGGER rate_changed_count AFTER UPDATE ON counts
WHEN new.purpose = 0 AND (new.passed != old.passed OR new.failed != old.failed)
    AND NOT (SELECT local FROM commits WHERE id = new.commit_id) BEGIN
    INSERT INTO add_branch_runs VALUES (new.cell_id, new.day, new.commit_id, new.worker_id,
        new.stalls, new.passed + new.failed - old.passed - old.failed, new.failed - old.failed);
END;
CREATE VIEW failed_runs AS
SELECT id, cell_id, finished, finished / 86400000000 AS day, commit_id, worker_id, engine, stalls,
    (SELECT local FROM commits WHERE id = commit_id) AS local,
    EXISTS (SELECT 1 FROM flagged_days f WHERE f.worker_id = r.worker_id
        AND finished / 86400000000 BETWEEN first_day AND last_day) AS flagged
FROM runs r WHERE purpose = 0 AND outcome != 0;
CREATE VIEW add_failed_run (run_id, failure_id, cluster_id, failed) AS SELECT 0, 0, 0, 0;
CREATE TRIGGER add_failed_run INSTEAD OF INSERT ON add_failed_run
WHEN NOT EXISTS (SELECT 1 FROM failures INDEXED BY failures_by_run
    WHERE run_id = new.run_id AND cluster_id = new.cluster_id AND id != new.failure_id) BEGIN
    INSERT INTO cluster_counts
    SELECT new.cluster_id, cell_id, day, commit_id, worker_id, engine, stalls, new.failed
    FROM failed_runs WHERE id = new.run_id
    ON CONFLICT DO UPDATE SET failed = failed + excluded.failed;

    INSERT INTO add_failures
    SELECT new.cluster_id, cell_id, day, commit_id, new.failed
    FROM failed_runs WHERE id = new.run_id AND NOT local AND NOT flagged;
END;
CREATE TRIGGER rate_new_failure AFTER INSERT ON failures BEGIN
    INSERT INTO alerts (kind, cluster_id, key, time, text)
    SELECT 'new', new.cluster_id, 0, finished,
        'first seen in ' || (SELECT test FROM cells WHERE id = cell_id)
    FROM failed_runs WHERE id = new.run_id AND NOT local AND NOT flagged
        AND NOT EXISTS (SELECT 1 FROM rate_cluster_days
            WHERE cluster_id = new.cluster_id AND failed > 0)
    ON CONFLICT DO NOTHING;

    INSERT INTO alerts (kind, cluster_id, key, time, text)
    SELECT 'reopened', c.id, new.id, finished, 'was marked fixed, and failed again'
    FROM clusters c CROSS JOIN failed_runs r
    WHERE c.id = new.cluster_id AND state = 'fixed' AND r.id = new.run_id
        AND NOT local AND NOT flagged AND finished > coalesce(state_changed, 0)
        AND NOT EXISTS (SELECT 1 FROM rate_cluster_days d JOIN commits seen ON seen.id = d.commit_id
            WHERE d.cluster_id = c.id AND d.failed > 0 AND r.commit_id != 1
                AND (seen.time > (SELECT time FROM commits WHERE id = r.commit_id)
                    OR seen.id = r.commit_id AND (SELECT ended IS NULL AND started < state_changed
                        FROM nights ORDER BY id DESC LIMIT 1)));

    INSERT INTO add_failed_run VALUES (new.run_id, new.id, new.cluster_id, 1);
END;
CREATE TRIGGER reopen_cluster AFTER INSERT ON alerts WHEN new.kind = 'reopened' BEGIN
    UPDATE clusters SET state = 'open', state_changed = new.time WHERE id = new.cluster_id;
END;
CREATE TRIGGER rate_moved_failure AFTER UPDATE OF cluster_id ON failures
WHEN new.cluster_id != old.cluster_id BEGIN
    INSERT INTO add_failed_run VALUES (old.run_id, old.id, old.cluster_id, -1);
    INSERT INTO add_failed_run VALUES (new.run_id, new.id, new.cluster_id, 1);
END;
CREATE TRIGGER rate_flagged_worker AFTER INSERT ON worker_flags BEGIN
    INSERT INTO add_runs
    SELECT cell_id, day, commit_id, stalls, -runs, -failed FROM search_counts
    WHERE worker_id = new.worker_id AND day >= new.first_day AND NOT local;
    INSERT INTO add_failures
    SELECT cluster_id, cell_id, day, commit_id, -failed FROM search_failures
    WHERE worker_id = new.worker_id AND day >= new.first_day AND NOT local;
    -- What only that worker saw will be new when another sees it.
    DELETE FROM alerts WHERE kind = 'new' AND NOT EXISTS (
        SELECT 1 FROM rate_cluster_days d WHERE d.cluster_id = alerts.cluster_id AND failed > 0);
END
;
CREATE TRIGGER rate_cleared_worker AFTER UPDATE OF last_day ON worker_flags
WHEN old.last_day IS NULL BEGIN
    INSERT INTO add_runs
    SELECT cell_id, day, commit_id, stalls, runs, failed FROM search_counts
    WHERE worker_id = new.worker_id AND day > new.last_day AND NOT local;
    INSERT INTO add_failures
    SELECT cluster_id, cell_id, day, commit_id, failed FROM search_failures
    WHERE worker_id = new.worker_id AND day > new.last_day AND NOT local;
END;
CREATE TRIGGER rate_commit_on_branch AFTER UPDATE OF local ON commits
WHEN old.local AND NOT new.local BEGIN
    INSERT INTO add_branch_runs
    SELECT cell_id, day, commit_id, worker_id, stalls, runs, failed FROM search_counts
    WHERE commit_id = new.id;
    INSERT INTO add_failures
    SELECT cluster_id, cell_id, day, commit_id, failed FROM search_failures
    WHERE commit_id = new.id AND NOT flagged;
END;
COMMIT;
