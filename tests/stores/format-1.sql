-- A store of format 1, as version 0.1.0 wrote it, less its traces, files, threads and passing runs.
-- Both bugs of support/two_bugs.sh were bisected. The heap's, cluster 1, was also shrunk and
-- cross-checked, then merged into cluster 2 and split off again as 4. Cluster 3 is a shrunk race.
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
INSERT INTO cells VALUES(1,'heap',2,'normal','default',0,1798903676865436,NULL);
INSERT INTO cells VALUES(2,'parser',2,'normal','default',0,1798903676865454,NULL);
INSERT INTO cells VALUES(3,'hunted',2,'normal','default',0,1798903683323675,NULL);
INSERT INTO cells VALUES(4,'racy',2,'normal','default',0,1798903685447360,NULL);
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
INSERT INTO commits VALUES(2,'1f47692859b12edbbfcfe82b1bd692deb0fe8175','',0,'Change parser','farm-test <test@example.invalid>',1798903675000000);
INSERT INTO commits VALUES(3,'238c35673d40d582c0232365df6e5e9576e88528','',1,'Change start','farm-test <test@example.invalid>',1798903675000000);
INSERT INTO commits VALUES(4,'3e0af51e5465e3c9e4e2314d82a5985340f1be27','',1,'Change heap','farm-test <test@example.invalid>',1798903675000000);
CREATE TABLE workers (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE
);
INSERT INTO workers VALUES(1,'local');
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
INSERT INTO builds VALUES(1,2,2,'default',1798903676865156,466500,NULL,'e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855',NULL);
INSERT INTO builds VALUES(2,3,2,'default',1798903679673884,269603,NULL,'e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855',NULL);
INSERT INTO builds VALUES(3,4,2,'default',1798903680200810,207513,NULL,'e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855',NULL);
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
INSERT INTO counts VALUES(1,20820,2,1,0,0,0,0,0,1,0,0,164722,21339);
INSERT INTO counts VALUES(1,20820,2,1,0,3,0,0,0,3,0,0,415667,63289);
INSERT INTO counts VALUES(1,20820,2,1,0,3,0,1,0,1,0,0,90400,22109);
INSERT INTO counts VALUES(1,20820,2,1,1,5,0,0,0,3,0,0,47515,3089);
INSERT INTO counts VALUES(1,20820,3,1,0,3,0,0,2,0,0,0,183471,29063);
INSERT INTO counts VALUES(1,20820,3,1,0,3,0,1,11,0,0,0,360169,79401);
INSERT INTO counts VALUES(1,20820,4,1,0,3,0,0,0,2,0,0,187068,40823);
INSERT INTO counts VALUES(1,20820,4,1,0,3,0,1,0,3,0,0,335523,64874);
INSERT INTO counts VALUES(2,20820,2,1,0,0,0,0,0,1,0,0,185767,18666);
INSERT INTO counts VALUES(2,20820,2,1,0,3,0,0,0,3,0,0,374912,55709);
INSERT INTO counts VALUES(2,20820,2,1,0,3,0,1,0,2,0,0,204912,40419);
INSERT INTO counts VALUES(2,20820,3,1,0,3,0,0,2,0,0,0,164294,34859);
INSERT INTO counts VALUES(2,20820,3,1,0,3,0,1,11,0,0,0,480202,86884);
INSERT INTO counts VALUES(2,20820,4,1,0,3,0,0,2,0,0,0,286952,41147);
INSERT INTO counts VALUES(2,20820,4,1,0,3,0,1,4,0,0,0,238944,52039);
INSERT INTO counts VALUES(3,20820,1,1,0,0,1,0,0,1,0,0,128711,26602);
INSERT INTO counts VALUES(3,20820,1,1,0,2,0,0,0,3,0,0,373472,67348);
INSERT INTO counts VALUES(3,20820,1,1,0,2,0,1,0,5,0,0,656968,101494);
INSERT INTO counts VALUES(4,20820,1,1,0,0,0,0,2,0,0,0,223047,46586);
INSERT INTO counts VALUES(4,20820,1,1,0,0,1,0,3,0,0,0,651357,94621);
INSERT INTO counts VALUES(4,20820,1,1,0,0,1,1,19,2,0,0,1699017,314106);
INSERT INTO counts VALUES(4,20820,1,1,0,2,0,1,1,0,0,0,152951,25479);
INSERT INTO counts VALUES(4,20820,1,1,0,2,1,0,1,1,0,0,452349,65307);
INSERT INTO counts VALUES(4,20820,1,1,0,2,1,1,5,26,0,0,2941544,520323);
CREATE TABLE totals (
    purpose INTEGER PRIMARY KEY,
    passed INTEGER NOT NULL,
    failed INTEGER NOT NULL,
    skipped INTEGER NOT NULL,
    infra INTEGER NOT NULL,
    cpu INTEGER NOT NULL
);
INSERT INTO totals VALUES(0,24,5,0,0,521920);
INSERT INTO totals VALUES(2,7,35,0,0,779951);
INSERT INTO totals VALUES(3,32,14,0,0,610616);
INSERT INTO totals VALUES(5,0,3,0,0,3089);
CREATE TABLE jobs (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    offered INTEGER NOT NULL DEFAULT 0, -- When a worker was last given it.
    json TEXT NOT NULL
);
INSERT INTO jobs VALUES(1,'f2407955a2bd55d4b95350aa3625d572ecc251a2fae2af3bea116570b0189593',0,'{"arch":"x86-64","case_pattern":null,"command":["/project/.farm/builds/3042b3801460d2a638e9/out/vm","heap"],"cpu":null,"crash_files":[],"disk":4294967296,"emulator":null,"engine":"qemu-user","env":["PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin","HOME=/tmp","TMPDIR=/tmp","LANG=C.UTF-8","FARM_SEED={seed}","FARM_ARCH=x86-64","FARM_CONFIG=normal","FARM_FLAVOUR=default","FARM_TEST=heap","FARM_OUT=/project/.farm/builds/3042b3801460d2a638e9/out"],"fail_patterns":[],"folder":"/project","image":{"guest":"/","hash":"665602900d112194b6e761df2133a94c2ac52a740f4585befd6bd148a73563e1","host":"/cache/images/665602900d112194b6e761df2133a94c2ac52a740f4585befd6bd148a73563e1"},"libvirt_uri":null,"memory":4294967296,"mounts":[{"guest":"/project","hash":"","host":"/project"},{"guest":"/project/.farm/builds/3042b3801460d2a638e9/out","hash":"","host":"/project/.farm/builds/3042b3801460d2a638e9/out"}],"output":67108864,"pass_codes":[0],"pass_env":[],"pass_patterns":[],"processes":4096,"results":null,"skip_codes":[],"skip_patterns":[]}');
INSERT INTO jobs VALUES(2,'93f64c9000661f59128029527c3eb415520048c431640b5a08a806dcd134aeb3',0,'{"arch":"x86-64","case_pattern":null,"command":["/project/.farm/builds/3042b3801460d2a638e9/out/vm","parser"],"cpu":null,"crash_files":[],"disk":4294967296,"emulator":null,"engine":"qemu-user","env":["PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin","HOME=/tmp","TMPDIR=/tmp","LANG=C.UTF-8","FARM_SEED={seed}","FARM_ARCH=x86-64","FARM_CONFIG=normal","FARM_FLAVOUR=default","FARM_TEST=parser","FARM_OUT=/project/.farm/builds/3042b3801460d2a638e9/out"],"fail_patterns":[],"folder":"/project","image":{"guest":"/","hash":"665602900d112194b6e761df2133a94c2ac52a740f4585befd6bd148a73563e1","host":"/cache/images/665602900d112194b6e761df2133a94c2ac52a740f4585befd6bd148a73563e1"},"libvirt_uri":null,"memory":4294967296,"mounts":[{"guest":"/project","hash":"","host":"/project"},{"guest":"/project/.farm/builds/3042b3801460d2a638e9/out","hash":"","host":"/project/.farm/builds/3042b3801460d2a638e9/out"}],"output":67108864,"pass_codes":[0],"pass_env":[],"pass_patterns":[],"processes":4096,"results":null,"skip_codes":[],"skip_patterns":[]}');
INSERT INTO jobs VALUES(3,'8c4f9dee54dfb2bb86d4954cd77db0467bbe7af97ffe6bc22c0c0bad9b72def0',0,'{"arch":"x86-64","case_pattern":null,"command":["/project/.farm/builds/8e95fb3198de8aee8b50/out/vm","heap"],"cpu":null,"crash_files":[],"disk":4294967296,"emulator":null,"engine":"qemu-user","env":["PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin","HOME=/tmp","TMPDIR=/tmp","LANG=C.UTF-8","FARM_SEED={seed}","FARM_ARCH=x86-64","FARM_CONFIG=normal","FARM_FLAVOUR=default","FARM_TEST=heap","FARM_OUT=/project/.farm/builds/8e95fb3198de8aee8b50/out"],"fail_patterns":[],"folder":"/project","image":{"guest":"/","hash":"665602900d112194b6e761df2133a94c2ac52a740f4585befd6bd148a73563e1","host":"/cache/images/665602900d112194b6e761df2133a94c2ac52a740f4585befd6bd148a73563e1"},"libvirt_uri":null,"memory":4294967296,"mounts":[{"guest":"/project","hash":"","host":"/project"},{"guest":"/project/.farm/builds/8e95fb3198de8aee8b50/out","hash":"","host":"/project/.farm/builds/8e95fb3198de8aee8b50/out"}],"output":67108864,"pass_codes":[0],"pass_env":[],"pass_patterns":[],"processes":4096,"results":null,"skip_codes":[],"skip_patterns":[]}');
INSERT INTO jobs VALUES(4,'bc57f200a18b3327028172097e12dfec4d6c1737335e26cff531d0b8efa8079d',0,'{"arch":"x86-64","case_pattern":null,"command":["/project/hunted","heap"],"cpu":null,"crash_files":[],"disk":4294967296,"emulator":null,"engine":"qemu-user","env":["PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin","HOME=/tmp","TMPDIR=/tmp","LANG=C.UTF-8","FARM_SEED={seed}","FARM_ARCH=x86-64","FARM_CONFIG=normal","FARM_FLAVOUR=default","FARM_TEST=hunted"],"fail_patterns":[],"folder":"/project","image":{"guest":"/","hash":"665602900d112194b6e761df2133a94c2ac52a740f4585befd6bd148a73563e1","host":"/cache/images/665602900d112194b6e761df2133a94c2ac52a740f4585befd6bd148a73563e1"},"libvirt_uri":null,"memory":4294967296,"mounts":[{"guest":"/project","hash":"","host":"/project"}],"output":67108864,"pass_codes":[0],"pass_env":[],"pass_patterns":[],"processes":4096,"results":null,"skip_codes":[],"skip_patterns":[]}');
INSERT INTO jobs VALUES(5,'adc4433c95843ef54a4568921ea7a79acbb649d7fd7b414a61521c9294a74d5f',0,'{"arch":"x86-64","case_pattern":null,"command":["/project/.farm/builds/3042b3801460d2a638e9/out/vm","heap"],"cpu":null,"crash_files":[],"disk":4294967296,"emulator":null,"engine":"native","env":["PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin","HOME=/tmp","TMPDIR=/tmp","LANG=C.UTF-8","FARM_SEED=1190678784","FARM_ARCH=x86-64","FARM_CONFIG=normal","FARM_FLAVOUR=default","FARM_TEST=heap","FARM_OUT=/project/.farm/builds/3042b3801460d2a638e9/out"],"fail_patterns":[],"folder":"/project","image":{"guest":"/","hash":"665602900d112194b6e761df2133a94c2ac52a740f4585befd6bd148a73563e1","host":"/cache/images/665602900d112194b6e761df2133a94c2ac52a740f4585befd6bd148a73563e1"},"libvirt_uri":null,"memory":4294967296,"mounts":[{"guest":"/project","hash":"","host":"/project"},{"guest":"/project/.farm/builds/3042b3801460d2a638e9/out","hash":"","host":"/project/.farm/builds/3042b3801460d2a638e9/out"}],"output":67108864,"pass_codes":[0],"pass_env":[],"pass_patterns":[],"processes":4096,"results":null,"skip_codes":[],"skip_patterns":[]}');
INSERT INTO jobs VALUES(6,'3e39f1be2a355547a9df9435428e18330e45e1f81ab2858bcbe769f27e6f5464',0,'{"arch":"x86-64","case_pattern":null,"command":["/project/racy"],"cpu":null,"crash_files":[],"disk":4294967296,"emulator":null,"engine":"qemu-user","env":["PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin","HOME=/tmp","TMPDIR=/tmp","LANG=C.UTF-8","FARM_SEED={seed}","FARM_ARCH=x86-64","FARM_CONFIG=normal","FARM_FLAVOUR=default","FARM_TEST=racy"],"fail_patterns":[],"folder":"/project","image":{"guest":"/","hash":"665602900d112194b6e761df2133a94c2ac52a740f4585befd6bd148a73563e1","host":"/cache/images/665602900d112194b6e761df2133a94c2ac52a740f4585befd6bd148a73563e1"},"libvirt_uri":null,"memory":4294967296,"mounts":[{"guest":"/project","hash":"","host":"/project"}],"output":67108864,"pass_codes":[0],"pass_env":[],"pass_patterns":[],"processes":4096,"results":null,"skip_codes":[],"skip_patterns":[]}');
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
INSERT INTO runs VALUES(1,1,2,1,0,0,0,0,1798903677426979,1190678784,1,164722,21339,'killed by SIGABRT',60000000,1);
INSERT INTO runs VALUES(2,2,2,1,0,0,0,0,1798903677436143,1863455547,2,185767,18666,'killed by SIGSEGV',60000000,2);
INSERT INTO runs VALUES(3,1,2,1,0,3,0,0,1798903679097132,440195024,1,146162,21584,'killed by SIGABRT',60000000,1);
INSERT INTO runs VALUES(4,1,2,1,0,3,0,0,1798903679128496,730903406,1,133806,20806,'killed by SIGABRT',60000000,1);
INSERT INTO runs VALUES(5,1,2,1,0,3,0,0,1798903679152558,2136086856,1,135699,20899,'killed by SIGABRT',60000000,1);
INSERT INTO runs VALUES(6,1,2,1,0,3,0,1,1798903679345151,2063494782,1,90400,22109,'killed by SIGABRT',60000000,1);
INSERT INTO runs VALUES(20,1,4,1,0,3,0,0,1798903680348686,644707265,1,94112,20281,'killed by SIGABRT',60000000,3);
INSERT INTO runs VALUES(21,1,4,1,0,3,0,0,1798903680351767,1632994315,1,92956,20542,'killed by SIGABRT',60000000,3);
INSERT INTO runs VALUES(22,1,4,1,0,3,0,1,1798903680512887,2032065510,1,123703,22372,'killed by SIGABRT',60000000,3);
INSERT INTO runs VALUES(23,1,4,1,0,3,0,1,1798903680517503,1868017622,1,132232,22467,'killed by SIGABRT',60000000,3);
INSERT INTO runs VALUES(24,1,4,1,0,3,0,1,1798903680628765,1912477455,1,79588,20035,'killed by SIGABRT',60000000,3);
INSERT INTO runs VALUES(25,2,2,1,0,3,0,0,1798903681477467,1902854467,2,89519,18880,'killed by SIGSEGV',60000000,2);
INSERT INTO runs VALUES(26,2,2,1,0,3,0,0,1798903681566624,1833980979,2,152424,18208,'killed by SIGSEGV',60000000,2);
INSERT INTO runs VALUES(27,2,2,1,0,3,0,0,1798903681606700,2064343990,2,132969,18621,'killed by SIGSEGV',60000000,2);
INSERT INTO runs VALUES(28,2,2,1,0,3,0,1,1798903681845662,1260673564,2,111860,20018,'killed by SIGSEGV',60000000,2);
INSERT INTO runs VALUES(29,2,2,1,0,3,0,1,1798903681988543,1321361223,2,93052,20401,'killed by SIGSEGV',60000000,2);
INSERT INTO runs VALUES(49,3,1,1,0,0,1,0,1798903683820200,240268659,1,128711,26602,'killed by SIGABRT',60000000,4);
INSERT INTO runs VALUES(50,3,1,1,0,2,0,0,1798903684038777,240268659,1,97390,22168,'killed by SIGABRT',60000000,4);
INSERT INTO runs VALUES(51,3,1,1,0,2,0,0,1798903684261765,240268659,1,136339,22396,'killed by SIGABRT',60000000,4);
INSERT INTO runs VALUES(52,3,1,1,0,2,0,0,1798903684282067,240268659,1,139743,22784,'killed by SIGABRT',60000000,4);
INSERT INTO runs VALUES(53,3,1,1,0,2,0,1,1798903684284371,240268659,1,195155,25015,'killed by SIGABRT',60000000,4);
INSERT INTO runs VALUES(54,3,1,1,0,2,0,1,1798903684412362,240268659,1,99868,21380,'killed by SIGABRT',60000000,4);
INSERT INTO runs VALUES(55,3,1,1,0,2,0,1,1798903684503605,240268659,1,131091,25123,'killed by SIGABRT',60000000,4);
INSERT INTO runs VALUES(56,3,1,1,0,2,0,1,1798903684548177,240268659,1,78992,8082,'killed by SIGABRT',60000000,4);
INSERT INTO runs VALUES(57,3,1,1,0,2,0,1,1798903684703665,240268659,1,151862,21894,'killed by SIGABRT',60000000,4);
INSERT INTO runs VALUES(58,1,2,1,1,5,0,0,1798903685278463,2060081163,1,5547,1028,'killed by SIGABRT',60000000,5);
INSERT INTO runs VALUES(59,1,2,1,1,5,0,0,1798903685323083,463278690,1,28601,980,'killed by SIGABRT',60000000,5);
INSERT INTO runs VALUES(60,1,2,1,1,5,0,0,1798903685338790,388640915,1,13367,1081,'killed by SIGABRT',60000000,5);
INSERT INTO runs VALUES(81,4,1,1,0,0,1,1,1798903687031611,750958258,2,61424,14725,'killed by SIGSEGV',60000000,6);
INSERT INTO runs VALUES(86,4,1,1,0,0,1,1,1798903687400767,1298086291,2,84746,16040,'killed by SIGSEGV',60000000,6);
INSERT INTO runs VALUES(88,4,1,1,0,2,1,1,1798903687990234,1298086291,2,97088,16043,'killed by SIGSEGV',60000000,6);
INSERT INTO runs VALUES(89,4,1,1,0,2,1,1,1798903688072341,1298086291,2,112865,16408,'killed by SIGSEGV',60000000,6);
INSERT INTO runs VALUES(90,4,1,1,0,2,1,0,1798903688411590,1298086291,2,226358,35604,'killed by SIGSEGV',60000000,6);
INSERT INTO runs VALUES(91,4,1,1,0,2,1,1,1798903688576657,1298086291,2,104004,15288,'killed by SIGSEGV',60000000,6);
INSERT INTO runs VALUES(92,4,1,1,0,2,1,1,1798903688734398,1298086291,2,238078,37296,'killed by SIGSEGV',60000000,6);
INSERT INTO runs VALUES(93,4,1,1,0,2,1,1,1798903688883166,1298086291,2,95938,15255,'killed by SIGSEGV',60000000,6);
INSERT INTO runs VALUES(96,4,1,1,0,2,1,1,1798903689448099,1298086291,2,94055,16429,'killed by SIGSEGV',60000000,6);
INSERT INTO runs VALUES(97,4,1,1,0,2,1,1,1798903689579598,1298086291,2,101686,16242,'killed by SIGSEGV',60000000,6);
INSERT INTO runs VALUES(98,4,1,1,0,2,1,1,1798903689744459,1298086291,2,205305,37152,'killed by SIGSEGV',60000000,6);
INSERT INTO runs VALUES(99,4,1,1,0,2,1,1,1798903689931450,1298086291,2,95428,16244,'killed by SIGSEGV',60000000,6);
INSERT INTO runs VALUES(102,4,1,1,0,2,1,1,1798903690158404,1298086291,2,55842,15256,'killed by SIGSEGV',60000000,6);
INSERT INTO runs VALUES(103,4,1,1,0,2,1,1,1798903690252687,1298086291,2,48465,15268,'killed by SIGSEGV',60000000,6);
INSERT INTO runs VALUES(104,4,1,1,0,2,1,1,1798903690371116,1298086291,2,80692,14974,'killed by SIGSEGV',60000000,6);
INSERT INTO runs VALUES(105,4,1,1,0,2,1,1,1798903690439070,1298086291,2,89173,15661,'killed by SIGSEGV',60000000,6);
INSERT INTO runs VALUES(106,4,1,1,0,2,1,1,1798903690553449,1298086291,2,95202,15965,'killed by SIGSEGV',60000000,6);
INSERT INTO runs VALUES(107,4,1,1,0,2,1,1,1798903690607436,1298086291,2,71937,15268,'killed by SIGSEGV',60000000,6);
INSERT INTO runs VALUES(108,4,1,1,0,2,1,1,1798903690726042,1298086291,2,86493,15500,'killed by SIGSEGV',60000000,6);
INSERT INTO runs VALUES(111,4,1,1,0,2,1,1,1798903690916725,1298086291,2,79010,15210,'killed by SIGSEGV',60000000,6);
INSERT INTO runs VALUES(112,4,1,1,0,2,1,1,1798903690945478,1298086291,2,105211,14906,'killed by SIGSEGV',60000000,6);
INSERT INTO runs VALUES(113,4,1,1,0,2,1,1,1798903691088618,1298086291,2,93374,15540,'killed by SIGSEGV',60000000,6);
INSERT INTO runs VALUES(114,4,1,1,0,2,1,1,1798903691113539,1298086291,2,82602,14671,'killed by SIGSEGV',60000000,6);
INSERT INTO runs VALUES(115,4,1,1,0,2,1,1,1798903691208009,1298086291,2,71896,14989,'killed by SIGSEGV',60000000,6);
INSERT INTO runs VALUES(116,4,1,1,0,2,1,1,1798903691276598,1298086291,2,107216,14994,'killed by SIGSEGV',60000000,6);
INSERT INTO runs VALUES(117,4,1,1,0,2,1,1,1798903691319262,1298086291,2,70001,14781,'killed by SIGSEGV',60000000,6);
INSERT INTO runs VALUES(118,4,1,1,0,2,1,1,1798903691415614,1298086291,2,102916,14957,'killed by SIGSEGV',60000000,6);
INSERT INTO runs VALUES(119,4,1,1,0,2,1,1,1798903691492737,1298086291,2,76417,14611,'killed by SIGSEGV',60000000,6);
INSERT INTO runs VALUES(120,4,1,1,0,2,1,1,1798903691569882,1298086291,2,107486,15748,'killed by SIGSEGV',60000000,6);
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
CREATE TABLE failures (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    run_id INTEGER NOT NULL REFERENCES runs,
    signature_id INTEGER NOT NULL REFERENCES signatures,
    cluster_id INTEGER NOT NULL REFERENCES clusters,
    case_name TEXT,
    evidence_id INTEGER NOT NULL REFERENCES evidence
);
INSERT INTO failures VALUES(1,1,1,4,NULL,1);
INSERT INTO failures VALUES(2,2,2,2,NULL,2);
INSERT INTO failures VALUES(3,3,1,4,NULL,1);
INSERT INTO failures VALUES(4,4,1,4,NULL,1);
INSERT INTO failures VALUES(5,5,1,4,NULL,1);
INSERT INTO failures VALUES(6,6,1,4,NULL,3);
INSERT INTO failures VALUES(7,20,1,4,NULL,4);
INSERT INTO failures VALUES(8,21,1,4,NULL,4);
INSERT INTO failures VALUES(9,22,1,4,NULL,5);
INSERT INTO failures VALUES(10,23,1,4,NULL,5);
INSERT INTO failures VALUES(11,24,1,4,NULL,6);
INSERT INTO failures VALUES(12,25,2,2,NULL,2);
INSERT INTO failures VALUES(13,26,2,2,NULL,2);
INSERT INTO failures VALUES(14,27,2,2,NULL,2);
INSERT INTO failures VALUES(15,28,2,2,NULL,7);
INSERT INTO failures VALUES(16,29,2,2,NULL,7);
INSERT INTO failures VALUES(17,49,1,4,NULL,8);
INSERT INTO failures VALUES(18,50,1,4,NULL,8);
INSERT INTO failures VALUES(19,51,1,4,NULL,8);
INSERT INTO failures VALUES(20,52,1,4,NULL,9);
INSERT INTO failures VALUES(21,53,1,4,NULL,10);
INSERT INTO failures VALUES(22,54,1,4,NULL,11);
INSERT INTO failures VALUES(23,55,1,4,NULL,12);
INSERT INTO failures VALUES(24,56,1,4,NULL,13);
INSERT INTO failures VALUES(25,57,1,4,NULL,14);
INSERT INTO failures VALUES(26,58,1,4,NULL,15);
INSERT INTO failures VALUES(27,59,1,4,NULL,15);
INSERT INTO failures VALUES(28,60,1,4,NULL,15);
INSERT INTO failures VALUES(29,81,3,3,NULL,16);
INSERT INTO failures VALUES(30,86,3,3,NULL,17);
INSERT INTO failures VALUES(31,88,3,3,NULL,18);
INSERT INTO failures VALUES(32,89,3,3,NULL,19);
INSERT INTO failures VALUES(33,90,3,3,NULL,20);
INSERT INTO failures VALUES(34,91,3,3,NULL,21);
INSERT INTO failures VALUES(35,92,3,3,NULL,22);
INSERT INTO failures VALUES(36,93,3,3,NULL,23);
INSERT INTO failures VALUES(37,96,3,3,NULL,24);
INSERT INTO failures VALUES(38,97,3,3,NULL,25);
INSERT INTO failures VALUES(39,98,3,3,NULL,22);
INSERT INTO failures VALUES(40,99,3,3,NULL,26);
INSERT INTO failures VALUES(41,102,3,3,NULL,25);
INSERT INTO failures VALUES(42,103,3,3,NULL,27);
INSERT INTO failures VALUES(43,104,3,3,NULL,28);
INSERT INTO failures VALUES(44,105,3,3,NULL,26);
INSERT INTO failures VALUES(45,106,3,3,NULL,29);
INSERT INTO failures VALUES(46,107,3,3,NULL,30);
INSERT INTO failures VALUES(47,108,3,3,NULL,31);
INSERT INTO failures VALUES(48,111,3,3,NULL,29);
INSERT INTO failures VALUES(49,112,3,3,NULL,32);
INSERT INTO failures VALUES(50,113,3,3,NULL,33);
INSERT INTO failures VALUES(51,114,3,3,NULL,31);
INSERT INTO failures VALUES(52,115,3,3,NULL,34);
INSERT INTO failures VALUES(53,116,3,3,NULL,35);
INSERT INTO failures VALUES(54,117,3,3,NULL,36);
INSERT INTO failures VALUES(55,118,3,3,NULL,32);
INSERT INTO failures VALUES(56,119,3,3,NULL,37);
INSERT INTO failures VALUES(57,120,3,3,NULL,33);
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
INSERT INTO evidence VALUES(1,'9bc0d6ccf9506bd498be6a6a8538aa8a88abdd4d09f61ab801aabfc18264c66c','{"findings":[{"asserted":true,"fields":{"signal":"SIGABRT"},"file":"main.c","format":"glibc-assert","function":"check_heap","line":4,"log_line":1,"message":"free_cells > 0","stacks":[]}],"reason":"killed by SIGABRT","signal":6,"test":"heap","threads":[]}');
INSERT INTO evidence VALUES(2,'941b6a4d2477aedea185c3df25447fd19217681ff309105f6e6197854f6b2a15','{"findings":[{"fields":{"signal":"SIGSEGV"},"format":"qemu","log_line":1,"message":"SIGSEGV","stacks":[]}],"reason":"killed by SIGSEGV","signal":11,"test":"parser","threads":[]}');
INSERT INTO evidence VALUES(3,'ce64d707038fd3484286524c6292673d671983ac40bb7cb8c03bcee4d97a2dfd','{"findings":[{"asserted":true,"fields":{"signal":"SIGABRT"},"file":"main.c","format":"glibc-assert","function":"check_heap","line":4,"log_line":1,"message":"free_cells > 0","stacks":[]}],"reason":"killed by SIGABRT","signal":6,"test":"heap","threads":[]}');
INSERT INTO evidence VALUES(4,'8c8eedf5dc5e585e91a4d65258e14f28ed154523e3dbd0f5a7e14078f82b9209','{"findings":[{"asserted":true,"fields":{"signal":"SIGABRT"},"file":"main.c","format":"glibc-assert","function":"check_heap","line":4,"log_line":1,"message":"free_cells > 0","stacks":[]}],"reason":"killed by SIGABRT","signal":6,"test":"heap","threads":[]}');
INSERT INTO evidence VALUES(5,'07819600992f4f456d630494f8069d6c12b5b623d1d87e1e2fc46429056bf0de','{"findings":[{"asserted":true,"fields":{"signal":"SIGABRT"},"file":"main.c","format":"glibc-assert","function":"check_heap","line":4,"log_line":1,"message":"free_cells > 0","stacks":[]}],"reason":"killed by SIGABRT","signal":6,"test":"heap","threads":[]}');
INSERT INTO evidence VALUES(6,'548c673e3481663c7924691d8bd9dae172aa6c6a2a49c3bc6107088fe24d4e85','{"findings":[{"asserted":true,"fields":{"signal":"SIGABRT"},"file":"main.c","format":"glibc-assert","function":"check_heap","line":4,"log_line":1,"message":"free_cells > 0","stacks":[]}],"reason":"killed by SIGABRT","signal":6,"test":"heap","threads":[]}');
INSERT INTO evidence VALUES(7,'c7fa0efc6879390af3b94747025caa28ac0121ea57247b68f3057821cc7ebfb4','{"findings":[{"fields":{"signal":"SIGSEGV"},"format":"qemu","log_line":1,"message":"SIGSEGV","stacks":[]}],"reason":"killed by SIGSEGV","signal":11,"test":"parser","threads":[]}');
INSERT INTO evidence VALUES(8,'018c561f6b8a842ca57f27b112da74a9871e6d34700533e33541cc81b3cc837e','{"findings":[{"asserted":true,"fields":{"signal":"SIGABRT"},"file":"vm/main.c","format":"glibc-assert","function":"check_heap","line":4,"log_line":1,"message":"free_cells > 0","stacks":[]}],"reason":"killed by SIGABRT","signal":6,"test":"hunted","threads":[]}');
INSERT INTO evidence VALUES(9,'8b893051d45f52953d3ebd41fc9ff3cd582607abe1ff275a120cb53708d7ec68','{"findings":[{"asserted":true,"fields":{"signal":"SIGABRT"},"file":"vm/main.c","format":"glibc-assert","function":"check_heap","line":4,"log_line":1,"message":"free_cells > 0","stacks":[]}],"reason":"killed by SIGABRT","signal":6,"test":"hunted","threads":[]}');
INSERT INTO evidence VALUES(10,'0e9ced0e2095d8413cc277db7ddc8c5b50796c2d757749c7381df2c8df1070ac','{"findings":[{"asserted":true,"fields":{"signal":"SIGABRT"},"file":"vm/main.c","format":"glibc-assert","function":"check_heap","line":4,"log_line":1,"message":"free_cells > 0","stacks":[]}],"reason":"killed by SIGABRT","signal":6,"test":"hunted","threads":[]}');
INSERT INTO evidence VALUES(11,'fe301c7f58f733634b7df0a9048b05d71511803f245887ab757a2585484fafb1','{"findings":[{"asserted":true,"fields":{"signal":"SIGABRT"},"file":"vm/main.c","format":"glibc-assert","function":"check_heap","line":4,"log_line":1,"message":"free_cells > 0","stacks":[]}],"reason":"killed by SIGABRT","signal":6,"test":"hunted","threads":[]}');
INSERT INTO evidence VALUES(12,'ad9a615898fa56dc8b33260cee3a77be85adc9812ad7128049cd391848bff624','{"findings":[{"asserted":true,"fields":{"signal":"SIGABRT"},"file":"vm/main.c","format":"glibc-assert","function":"check_heap","line":4,"log_line":1,"message":"free_cells > 0","stacks":[]}],"reason":"killed by SIGABRT","signal":6,"test":"hunted","threads":[]}');
INSERT INTO evidence VALUES(13,'5d5fb811a6036e07dde2b310b692a4e7e7230f97275ddabbf7a0187606c77b49','{"findings":[{"asserted":true,"fields":{"signal":"SIGABRT"},"file":"vm/main.c","format":"glibc-assert","function":"check_heap","line":4,"log_line":1,"message":"free_cells > 0","stacks":[]}],"reason":"killed by SIGABRT","signal":6,"test":"hunted","threads":[]}');
INSERT INTO evidence VALUES(14,'9b748cbc1117e84cd837f063de5e48ae32827e6e6e17147df7d6df87eed318ee','{"findings":[{"asserted":true,"fields":{"signal":"SIGABRT"},"file":"vm/main.c","format":"glibc-assert","function":"check_heap","line":4,"log_line":1,"message":"free_cells > 0","stacks":[]}],"reason":"killed by SIGABRT","signal":6,"test":"hunted","threads":[]}');
INSERT INTO evidence VALUES(15,'209e63671cf3b0124977fb8dd678297521d9984b56e3eb0d465d403d2db9c93e','{"findings":[{"asserted":true,"fields":{},"file":"main.c","format":"glibc-assert","function":"check_heap","line":4,"log_line":1,"message":"free_cells > 0","stacks":[]}],"reason":"killed by SIGABRT","signal":6,"test":"heap","threads":[]}');
INSERT INTO evidence VALUES(16,'c431d1bfec96d79e3753c2a14a6e112dad84bf3227fbcd029835e082c1ed1304','{"findings":[{"fields":{"signal":"SIGSEGV"},"format":"qemu","log_line":1,"message":"SIGSEGV","stacks":[]}],"reason":"killed by SIGSEGV","signal":11,"test":"racy","threads":[]}');
INSERT INTO evidence VALUES(17,'7d7fe4d331aca0fec8c872ed5d042bea8334e769324459fabe1e189d5090af21','{"findings":[{"fields":{"signal":"SIGSEGV"},"format":"qemu","log_line":1,"message":"SIGSEGV","stacks":[]}],"reason":"killed by SIGSEGV","signal":11,"test":"racy","threads":[]}');
INSERT INTO evidence VALUES(18,'43cf3d8ad4015ad196a39eaa73f14ef5a8c28b9d88de1a7dd3038e13adea4399','{"findings":[{"fields":{"signal":"SIGSEGV"},"format":"qemu","log_line":1,"message":"SIGSEGV","stacks":[]}],"reason":"killed by SIGSEGV","signal":11,"test":"racy","threads":[]}');
INSERT INTO evidence VALUES(19,'bbc13f627c17e9a6703c5512469fdd5077e036a3e139b9bf1e8ebcba02cb6c92','{"findings":[{"fields":{"signal":"SIGSEGV"},"format":"qemu","log_line":1,"message":"SIGSEGV","stacks":[]}],"reason":"killed by SIGSEGV","signal":11,"test":"racy","threads":[]}');
INSERT INTO evidence VALUES(20,'b70bd89bb3340f8cd7c8d5fbb32bd2a0b30eefc85741a60d420eb8363b9422a5','{"findings":[{"fields":{"signal":"SIGSEGV"},"format":"qemu","log_line":1,"message":"SIGSEGV","stacks":[]}],"reason":"killed by SIGSEGV","signal":11,"test":"racy","threads":[]}');
INSERT INTO evidence VALUES(21,'698693be0f4eaabc7c853003e363f00eadc5759660f2f8f8ed1f3ad8a652d6af','{"findings":[{"fields":{"signal":"SIGSEGV"},"format":"qemu","log_line":1,"message":"SIGSEGV","stacks":[]}],"reason":"killed by SIGSEGV","signal":11,"test":"racy","threads":[]}');
INSERT INTO evidence VALUES(22,'2aa7fd39361803420c04d2a1149f41c493bdc893c209bab49148943f40fdb2c3','{"findings":[{"fields":{"signal":"SIGSEGV"},"format":"qemu","log_line":1,"message":"SIGSEGV","stacks":[]}],"reason":"killed by SIGSEGV","signal":11,"test":"racy","threads":[]}');
INSERT INTO evidence VALUES(23,'9c4a293f9b7660984bb4acfa8eea33c89e5c1bd6eb82978b1f43b6edc48c8577','{"findings":[{"fields":{"signal":"SIGSEGV"},"format":"qemu","log_line":1,"message":"SIGSEGV","stacks":[]}],"reason":"killed by SIGSEGV","signal":11,"test":"racy","threads":[]}');
INSERT INTO evidence VALUES(24,'394baf77f931832962d8c58a134a927c174042c1f1608f0a34390ab16de6621a','{"findings":[{"fields":{"signal":"SIGSEGV"},"format":"qemu","log_line":1,"message":"SIGSEGV","stacks":[]}],"reason":"killed by SIGSEGV","signal":11,"test":"racy","threads":[]}');
INSERT INTO evidence VALUES(25,'59b4570f727a03e34b9a3d88a6e07cb087c0296c93c49b665d686f18ae1fdd0b','{"findings":[{"fields":{"signal":"SIGSEGV"},"format":"qemu","log_line":1,"message":"SIGSEGV","stacks":[]}],"reason":"killed by SIGSEGV","signal":11,"test":"racy","threads":[]}');
INSERT INTO evidence VALUES(26,'1025c793c85ed4123f9505fb5099394e219e33145782864de718928655442c31','{"findings":[{"fields":{"signal":"SIGSEGV"},"format":"qemu","log_line":1,"message":"SIGSEGV","stacks":[]}],"reason":"killed by SIGSEGV","signal":11,"test":"racy","threads":[]}');
INSERT INTO evidence VALUES(27,'5052f66fb3f32d4317c23d6f5eeae64f40b69656aaa0c0f2d4ea9195234002c0','{"findings":[{"fields":{"signal":"SIGSEGV"},"format":"qemu","log_line":1,"message":"SIGSEGV","stacks":[]}],"reason":"killed by SIGSEGV","signal":11,"test":"racy","threads":[]}');
INSERT INTO evidence VALUES(28,'d36e70e413a7c4504709f609a9e129d16d61e3903d0b1a918f31fd016b83e123','{"findings":[{"fields":{"signal":"SIGSEGV"},"format":"qemu","log_line":1,"message":"SIGSEGV","stacks":[]}],"reason":"killed by SIGSEGV","signal":11,"test":"racy","threads":[]}');
INSERT INTO evidence VALUES(29,'24b090c07b7e9f2c9645ecead8d764e7097ed3a0da017afa552a0ba11a43e4f4','{"findings":[{"fields":{"signal":"SIGSEGV"},"format":"qemu","log_line":1,"message":"SIGSEGV","stacks":[]}],"reason":"killed by SIGSEGV","signal":11,"test":"racy","threads":[]}');
INSERT INTO evidence VALUES(30,'2a7abe6a4329c4882a5870293aab50089f88e37edfcdff6dc16dc44063357c0c','{"findings":[{"fields":{"signal":"SIGSEGV"},"format":"qemu","log_line":1,"message":"SIGSEGV","stacks":[]}],"reason":"killed by SIGSEGV","signal":11,"test":"racy","threads":[]}');
INSERT INTO evidence VALUES(31,'3a0d7bc0f97b415b6177910e8b69402cb489eb4ecd4be385a74141755411abfa','{"findings":[{"fields":{"signal":"SIGSEGV"},"format":"qemu","log_line":1,"message":"SIGSEGV","stacks":[]}],"reason":"killed by SIGSEGV","signal":11,"test":"racy","threads":[]}');
INSERT INTO evidence VALUES(32,'91051ea8fb098d6aac8bce8adefcddfc12b48422fed6cf8bcb4d5dba3c31f4a4','{"findings":[{"fields":{"signal":"SIGSEGV"},"format":"qemu","log_line":1,"message":"SIGSEGV","stacks":[]}],"reason":"killed by SIGSEGV","signal":11,"test":"racy","threads":[]}');
INSERT INTO evidence VALUES(33,'df6058f0a891a78a21ec782a02ef3ec6d0a0211d6ab282cf768c0501bcaad69b','{"findings":[{"fields":{"signal":"SIGSEGV"},"format":"qemu","log_line":1,"message":"SIGSEGV","stacks":[]}],"reason":"killed by SIGSEGV","signal":11,"test":"racy","threads":[]}');
INSERT INTO evidence VALUES(34,'337c04b629a29ed63f78f9e27ca2a5861eeea6742ff8cabcfea2774752c96b0f','{"findings":[{"fields":{"signal":"SIGSEGV"},"format":"qemu","log_line":1,"message":"SIGSEGV","stacks":[]}],"reason":"killed by SIGSEGV","signal":11,"test":"racy","threads":[]}');
INSERT INTO evidence VALUES(35,'a14f85f78bba047febd9e913c4ba886c33c65e0c5caf9cc2e15c3944ab31e425','{"findings":[{"fields":{"signal":"SIGSEGV"},"format":"qemu","log_line":1,"message":"SIGSEGV","stacks":[]}],"reason":"killed by SIGSEGV","signal":11,"test":"racy","threads":[]}');
INSERT INTO evidence VALUES(36,'cbef5c1e1482dd878586143aae1cdae8adef018477c2a63e8b407a78352917eb','{"findings":[{"fields":{"signal":"SIGSEGV"},"format":"qemu","log_line":1,"message":"SIGSEGV","stacks":[]}],"reason":"killed by SIGSEGV","signal":11,"test":"racy","threads":[]}');
INSERT INTO evidence VALUES(37,'ea226d26305f4c7c73ec7412cf26a32f61ac2e7215fd40663cdf5ce4c4a0b154','{"findings":[{"fields":{"signal":"SIGSEGV"},"format":"qemu","log_line":1,"message":"SIGSEGV","stacks":[]}],"reason":"killed by SIGSEGV","signal":11,"test":"racy","threads":[]}');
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
INSERT INTO cell_history VALUES(1,1,0,0,164722,0,11665408,1798903677426979,2,164722,0);
INSERT INTO cell_history VALUES(2,1,0,0,185767,0,11685888,1798903677436143,2,185767,0);
INSERT INTO cell_history VALUES(3,1,0,0,128711,0,12124160,1798903683820200,1,128711,0);
INSERT INTO cell_history VALUES(4,26,24,0,2573421,126584,12455936,1798903687400767,1,2573421,0);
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
INSERT INTO clusters VALUES(1,'assert in check_heap: free_cells > 0',0,1,'open',NULL,2,2,NULL,NULL,0,0,1798903677426979,1798903685338790);
INSERT INTO clusters VALUES(2,'SIGSEGV in parse_input',0,2,'open',NULL,NULL,NULL,NULL,NULL,1,4,1798903677436143,1798903681988543);
INSERT INTO clusters VALUES(3,'SIGSEGV in report',0,2,'open',NULL,NULL,NULL,NULL,NULL,2,4,1798903687031611,1798903691569882);
INSERT INTO clusters VALUES(4,'assert in check_heap: free_cells > 0',0,2,'open',NULL,NULL,NULL,NULL,NULL,2,4,1798903677426979,1798903685338790);
CREATE TABLE signatures (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT NOT NULL UNIQUE,
    version INTEGER NOT NULL,
    json TEXT NOT NULL,
    detail INTEGER NOT NULL DEFAULT 0, -- Larger for one that tells more.
    home INTEGER REFERENCES clusters,
    cluster_id INTEGER NOT NULL REFERENCES clusters
);
INSERT INTO signatures VALUES(1,'assert|free_cells>0||main.c|||||||0|<check_heap',1,'{"caller_offset":"0","decisive":2,"expression":"free_cells>0","file":"main.c","frames":["check_heap","main"],"key":"assert|free_cells>0||main.c|||||||0|<check_heap","kind":"assert","lines":[4,10,0,0],"lost_top":false,"offset":"0","own":1,"peers":[],"peers_vary":false,"title":"assert in check_heap: free_cells > 0","wandering":false}',122,4,4);
INSERT INTO signatures VALUES(2,'SIGSEGV||||||||||0|<parse_input',1,'{"caller_offset":"0","decisive":2,"frames":["parse_input","main"],"key":"SIGSEGV||||||||||0|<parse_input","kind":"SIGSEGV","lines":[5,9,0,0],"lost_top":false,"offset":"0","own":1,"peers":[],"peers_vary":false,"title":"SIGSEGV in parse_input","wandering":false}',57,2,2);
INSERT INTO signatures VALUES(3,'SIGSEGV||||||||||0|<report<executor',1,'{"caller_offset":"0","decisive":2,"frames":["report","executor"],"key":"SIGSEGV||||||||||0|<report<executor","kind":"SIGSEGV","lines":[64,79,0,0],"lost_top":false,"offset":"0","own":2,"peers":[],"peers_vary":false,"title":"SIGSEGV in report","wandering":false}',58,3,3);
CREATE TABLE signature_terms (
    term TEXT NOT NULL,
    signature_id INTEGER NOT NULL REFERENCES signatures,
    PRIMARY KEY (term, signature_id)
) WITHOUT ROWID;
INSERT INTO signature_terms VALUES('check_heap',1);
INSERT INTO signature_terms VALUES('executor',3);
INSERT INTO signature_terms VALUES('free_cells>0',1);
INSERT INTO signature_terms VALUES('main.c',1);
INSERT INTO signature_terms VALUES('parse_input',2);
INSERT INTO signature_terms VALUES('report',3);
CREATE TABLE clustering (epoch INTEGER NOT NULL);
INSERT INTO clustering VALUES(1);
CREATE TABLE pins (
    failure_id INTEGER PRIMARY KEY REFERENCES failures,
    home INTEGER NOT NULL REFERENCES clusters
);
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
INSERT INTO sightings VALUES(2,2,2,0,0,0,1,1798903677436143,1798903677436143,2);
INSERT INTO sightings VALUES(2,2,2,0,3,0,5,1798903681477467,1798903681988543,16);
INSERT INTO sightings VALUES(3,3,2,0,0,1,2,1798903687031611,1798903687400767,30);
INSERT INTO sightings VALUES(3,3,2,0,2,1,27,1798903687990234,1798903691569882,57);
INSERT INTO sightings VALUES(4,1,2,0,0,0,1,1798903677426979,1798903677426979,1);
INSERT INTO sightings VALUES(4,1,2,0,0,1,1,1798903683820200,1798903683820200,17);
INSERT INTO sightings VALUES(4,1,2,0,2,0,8,1798903684038777,1798903684703665,25);
INSERT INTO sightings VALUES(4,1,2,0,3,0,9,1798903679097132,1798903680628765,11);
INSERT INTO sightings VALUES(4,1,2,1,5,0,3,1798903685278463,1798903685338790,28);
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
INSERT INTO edits VALUES(1,1798903691953708,'merge',1,2,'merged cluster 1 into 2','{}',NULL);
INSERT INTO edits VALUES(2,1798903692031094,'split',4,2,'split cluster 4 from 2','{"failures":[],"signatures":[{"home":1,"id":1}]}',NULL);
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
INSERT INTO recipes VALUES(1,17,3,1,240268659,NULL,8,8,0,'[]','[]',1,25);
INSERT INTO recipes VALUES(3,30,4,1,1298086291,X'667374310000000000e983078ef5aa5d00000000000000005b02000001000000142700003209000090d0030040420f0000000000000000000200000002000000000000000000000000000000000000000100000000000000fc1300002da5a08500000000000000000100000000000000000000003afe2c8900000000ffffffffdf22000001000000fac9878502000000ffffffff492a0000',10,10,0,'[{"moment":"as it starts","thread":1,"visit":1},{"file":"/project/double_fetch.c","function":"report","identity":2241897773,"inlined_at":{"file":"/project/double_fetch.c","function":"executor","line":79},"kind":0,"line":64,"module":"/project/racy","offset":5116,"own":true,"print":3001148266,"symbol":"executor","symbol_offset":220,"thread":2,"visit":3,"when":"before"}]','[{"file":"/project/double_fetch.c","function":"report","line":64,"module":"/project/racy","offset":5116,"role":"stalled","source":{"first_line":61,"lines":["        p->samples += weight;","#else","    if (profiler)                    /* window */","        profiler->samples += weight; /* window */","#endif","}",""]}},{"file":"/project/double_fetch.c","function":"compiler","line":92,"module":"/project/racy","offset":4863,"role":"intervened","source":{"first_line":89,"lines":["        if (methods[(r >> 9) % METHODS].calls % 8 == 1)","            compile_one();","        if (i == STEPS * 2 / 3)","            profiler = 0;","    }","    return arg;","}"]}},{"file":"/project/double_fetch.c","function":"compiler","line":85,"module":"/project/racy","offset":4670,"role":"stalled","source":{"first_line":82,"lines":["}","","static void *compiler(void *arg)","{","    unsigned r = 4;","    for (int i = 1; i <= STEPS; i++) {","        r = interpret(r);"]}},{"file":"/project/double_fetch.c","function":"report","line":63,"module":"/project/racy","offset":5104,"role":"nearby","source":{"first_line":60,"lines":["    if (p)","        p->samples += weight;","#else","    if (profiler)                    /* window */","        profiler->samples += weight; /* window */","#endif","}"]}}]',1,57);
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
INSERT INTO bisections VALUES(1,'94f638ed2c8ac1662d644d4fd2b19afda9a8d23db2e2941af6857bc5ea74dff6',1,0,'{"failure":1,"newer":["1f47692859b12edbbfcfe82b1bd692deb0fe8175"],"older":"238c35673d40d582c0232365df6e5e9576e88528"}',1798903680659802,1,'{"author":"farm-test <test@example.invalid>","bad":"1f47692859b12edbbfcfe82b1bd692deb0fe8175","branches":["main"],"builds":1,"candidates":[{"author":"farm-test <test@example.invalid>","commit":"3e0af51e5465e3c9e4e2314d82a5985340f1be27","hits":5,"probability":0.99999374606627101,"problem":null,"repository":null,"runs":5,"subject":"Change heap"}],"cell":"heap/x86-64/normal","cluster":"1","confidence":0.99999374606627101,"culprit":"3e0af51e5465e3c9e4e2314d82a5985340f1be27","ends":{"builds":1,"runs":17,"seconds":1.14439},"finished":true,"fix":false,"good":"238c35673d40d582c0232365df6e5e9576e88528","parent":{"author":"farm-test <test@example.invalid>","commit":"238c35673d40d582c0232365df6e5e9576e88528","hits":0,"probability":4.6471455530870888e-8,"problem":null,"repository":null,"runs":13,"subject":"Change start"},"remaining":1,"repository":null,"revert":{"builds":0,"hits":0,"problem":"3e0af51e5465 does not revert cleanly on 1f47692859b1","result":"impossible","runs":0,"seconds":0.0},"runs":5,"seconds":0.64943499999999998,"seconds_left":0.0,"subject":"Change heap","summary":"brought in by 3e0af51e5465 (Change heap), by farm-test <test@example.invalid>, 99.9% sure","tags":["heap","parser"],"tested":[{"author":"farm-test <test@example.invalid>","commit":"238c35673d40d582c0232365df6e5e9576e88528","hits":0,"probability":4.6471455530870888e-8,"problem":null,"repository":null,"runs":13,"subject":"Change start"},{"author":"farm-test <test@example.invalid>","commit":"3e0af51e5465e3c9e4e2314d82a5985340f1be27","hits":5,"probability":0.99999374606627101,"problem":null,"repository":null,"runs":5,"subject":"Change heap"},{"author":"farm-test <test@example.invalid>","commit":"1f47692859b12edbbfcfe82b1bd692deb0fe8175","hits":4,"probability":6.2074622734337064e-6,"problem":null,"repository":null,"runs":4,"subject":"Change parser"}],"verdict":"found","with":{"hits":9,"runs":9},"without":{"hits":0,"runs":13}}');
INSERT INTO bisections VALUES(2,'e791bdad20c36aef74c692c76253b491d4523af34c511b5b97ebefd07968494c',2,0,'{"failure":2,"newer":["1f47692859b12edbbfcfe82b1bd692deb0fe8175"],"older":"238c35673d40d582c0232365df6e5e9576e88528"}',1798903682716717,1,'{"author":"farm-test <test@example.invalid>","bad":"1f47692859b12edbbfcfe82b1bd692deb0fe8175","branches":["main"],"builds":0,"candidates":[{"author":"farm-test <test@example.invalid>","commit":"1f47692859b12edbbfcfe82b1bd692deb0fe8175","hits":5,"probability":0.99979360415216922,"problem":null,"repository":null,"runs":5,"subject":"Change parser"}],"cell":"parser/x86-64/normal","cluster":"2","confidence":0.99979360415216922,"culprit":"1f47692859b12edbbfcfe82b1bd692deb0fe8175","ends":{"builds":0,"runs":18,"seconds":1.051741},"finished":true,"fix":false,"good":"238c35673d40d582c0232365df6e5e9576e88528","parent":{"author":"farm-test <test@example.invalid>","commit":"3e0af51e5465e3c9e4e2314d82a5985340f1be27","hits":0,"probability":0.00020621287513275616,"problem":null,"repository":null,"runs":6,"subject":"Change heap"},"remaining":1,"repository":null,"revert":{"builds":0,"hits":0,"problem":null,"result":"not-tried","runs":0,"seconds":0.0},"runs":6,"seconds":0.31237599999999999,"seconds_left":0.0,"subject":"Change parser","summary":"brought in by 1f47692859b1 (Change parser), by farm-test <test@example.invalid>, 99.9% sure","tags":["parser"],"tested":[{"author":"farm-test <test@example.invalid>","commit":"238c35673d40d582c0232365df6e5e9576e88528","hits":0,"probability":1.8297269793009032e-7,"problem":null,"repository":null,"runs":13,"subject":"Change start"},{"author":"farm-test <test@example.invalid>","commit":"3e0af51e5465e3c9e4e2314d82a5985340f1be27","hits":0,"probability":0.00020621287513275616,"problem":null,"repository":null,"runs":6,"subject":"Change heap"},{"author":"farm-test <test@example.invalid>","commit":"1f47692859b12edbbfcfe82b1bd692deb0fe8175","hits":5,"probability":0.99979360415216922,"problem":null,"repository":null,"runs":5,"subject":"Change parser"}],"verdict":"found","with":{"hits":5,"runs":5},"without":{"hits":0,"runs":19}}');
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
INSERT INTO bisection_counts VALUES(1,'1f47692859b12edbbfcfe82b1bd692deb0fe8175','310ecb12ac9b4691ec0bf864347ff4f4b5bd75ba3520c2f51b306f80c8c69c9e',0,4,0,0,0,553135,NULL);
INSERT INTO bisection_counts VALUES(1,'238c35673d40d582c0232365df6e5e9576e88528','310ecb12ac9b4691ec0bf864347ff4f4b5bd75ba3520c2f51b306f80c8c69c9e',0,0,13,0,1,591255,NULL);
INSERT INTO bisection_counts VALUES(1,'3e0af51e5465e3c9e4e2314d82a5985340f1be27','310ecb12ac9b4691ec0bf864347ff4f4b5bd75ba3520c2f51b306f80c8c69c9e',1,2,0,0,1,372779,NULL);
INSERT INTO bisection_counts VALUES(1,'3e0af51e5465e3c9e4e2314d82a5985340f1be27','310ecb12ac9b4691ec0bf864347ff4f4b5bd75ba3520c2f51b306f80c8c69c9e',2,3,0,0,0,276656,NULL);
INSERT INTO bisection_counts VALUES(1,'revert 3e0af51e5465e3c9e4e2314d82a5985340f1be27','310ecb12ac9b4691ec0bf864347ff4f4b5bd75ba3520c2f51b306f80c8c69c9e',3,0,0,0,0,0,'3e0af51e5465 does not revert cleanly on 1f47692859b1');
INSERT INTO bisection_counts VALUES(2,'1f47692859b12edbbfcfe82b1bd692deb0fe8175','310ecb12ac9b4691ec0bf864347ff4f4b5bd75ba3520c2f51b306f80c8c69c9e',0,5,0,0,0,663222,NULL);
INSERT INTO bisection_counts VALUES(2,'238c35673d40d582c0232365df6e5e9576e88528','310ecb12ac9b4691ec0bf864347ff4f4b5bd75ba3520c2f51b306f80c8c69c9e',0,0,13,0,0,388519,NULL);
INSERT INTO bisection_counts VALUES(2,'3e0af51e5465e3c9e4e2314d82a5985340f1be27','310ecb12ac9b4691ec0bf864347ff4f4b5bd75ba3520c2f51b306f80c8c69c9e',1,0,3,0,0,226804,NULL);
INSERT INTO bisection_counts VALUES(2,'3e0af51e5465e3c9e4e2314d82a5985340f1be27','310ecb12ac9b4691ec0bf864347ff4f4b5bd75ba3520c2f51b306f80c8c69c9e',2,0,3,0,0,85572,NULL);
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
INSERT INTO cross_checks VALUES(1,'adc4433c95843ef54a4568921ea7a79acbb649d7fd7b414a61521c9294a74d5f','heap/x86-64/normal',1,3,0,0,0,0,1,NULL);
CREATE TABLE worker_flags (
    worker_id INTEGER NOT NULL REFERENCES workers,
    first_day INTEGER NOT NULL,
    last_day INTEGER, -- NULL while it lasts.
    rate REAL NOT NULL, -- Of all its runs, when it was flagged.
    reason TEXT NOT NULL,
    PRIMARY KEY (worker_id, first_day)
) WITHOUT ROWID;
CREATE TABLE worker_review (farm_runs INTEGER NOT NULL);
INSERT INTO worker_review VALUES(2);
CREATE TABLE alerts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL CHECK (kind IN ('new', 'regression', 'reopened', 'culprit', 'gone')),
    cluster_id INTEGER NOT NULL REFERENCES clusters,
    key NOT NULL,
    time INTEGER NOT NULL,
    text TEXT NOT NULL,
    UNIQUE (cluster_id, kind, key)
);
INSERT INTO alerts VALUES(1,'new',1,0,1798903677426979,'first seen in heap');
INSERT INTO alerts VALUES(2,'new',2,0,1798903677436143,'first seen in parser');
INSERT INTO alerts VALUES(3,'culprit',1,'3e0af51e5465e3c9e4e2314d82a5985340f1be27',1798903680659802,'brought in by 3e0af51e5465 (Change heap), by farm-test <test@example.invalid>, 99.9% sure');
INSERT INTO alerts VALUES(4,'culprit',2,'1f47692859b12edbbfcfe82b1bd692deb0fe8175',1798903682716717,'brought in by 1f47692859b1 (Change parser), by farm-test <test@example.invalid>, 99.9% sure');
INSERT INTO alerts VALUES(5,'new',3,0,1798903687031611,'first seen in racy');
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
CREATE TABLE nights (
    id INTEGER PRIMARY KEY,
    started INTEGER NOT NULL,
    ended INTEGER,
    coverage TEXT -- JSON, once it has ended. Only the latest night keeps it.
);
INSERT INTO nights VALUES(1,1798903675992857,1798903677814145,'{"failed":2,"infra_errors":0,"passed":0,"runs":2,"skipped":0,"untested":[]}');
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
INSERT INTO rate_cells VALUES(1,0,1,1);
INSERT INTO rate_cells VALUES(2,0,1,1);
INSERT INTO rate_cells VALUES(3,1,1,1);
INSERT INTO rate_cells VALUES(4,0,2,0);
INSERT INTO rate_cells VALUES(4,1,24,2);
CREATE TABLE rate_tests (
    test TEXT NOT NULL,
    stalls INTEGER NOT NULL,
    runs INTEGER NOT NULL,
    failed INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (test, stalls)
) WITHOUT ROWID;
INSERT INTO rate_tests VALUES('heap',0,1,1);
INSERT INTO rate_tests VALUES('hunted',1,1,1);
INSERT INTO rate_tests VALUES('parser',0,1,1);
INSERT INTO rate_tests VALUES('racy',0,2,0);
INSERT INTO rate_tests VALUES('racy',1,24,2);
CREATE TABLE rate_test_days (
    day INTEGER NOT NULL,
    test TEXT NOT NULL,
    stalls INTEGER NOT NULL,
    runs INTEGER NOT NULL,
    failed INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (day, test, stalls)
) WITHOUT ROWID;
INSERT INTO rate_test_days VALUES(20820,'heap',0,1,1);
INSERT INTO rate_test_days VALUES(20820,'hunted',1,1,1);
INSERT INTO rate_test_days VALUES(20820,'parser',0,1,1);
INSERT INTO rate_test_days VALUES(20820,'racy',0,2,0);
INSERT INTO rate_test_days VALUES(20820,'racy',1,24,2);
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
INSERT INTO rate_days VALUES(20820,1,2,'normal','default',0,2,0);
INSERT INTO rate_days VALUES(20820,1,2,'normal','default',1,25,3);
INSERT INTO rate_days VALUES(20820,2,2,'normal','default',0,2,2);
CREATE TABLE rate_workers (
    worker_id INTEGER NOT NULL,
    day INTEGER NOT NULL,
    stalls INTEGER NOT NULL,
    runs INTEGER NOT NULL,
    failed INTEGER NOT NULL,
    PRIMARY KEY (worker_id, day, stalls)
) WITHOUT ROWID;
INSERT INTO rate_workers VALUES(1,20820,0,4,2);
INSERT INTO rate_workers VALUES(1,20820,1,25,3);
CREATE TABLE rate_worker_tests (
    stalls INTEGER NOT NULL,
    worker_id INTEGER NOT NULL,
    test TEXT NOT NULL,
    runs INTEGER NOT NULL,
    failed INTEGER NOT NULL,
    PRIMARY KEY (stalls, worker_id, test)
) WITHOUT ROWID;
INSERT INTO rate_worker_tests VALUES(0,1,'heap',1,1);
INSERT INTO rate_worker_tests VALUES(0,1,'parser',1,1);
INSERT INTO rate_worker_tests VALUES(0,1,'racy',2,0);
INSERT INTO rate_worker_tests VALUES(1,1,'hunted',1,1);
INSERT INTO rate_worker_tests VALUES(1,1,'racy',24,2);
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
INSERT INTO rate_worker_places VALUES(20820,1,1,2,'normal','default',0,2,0);
INSERT INTO rate_worker_places VALUES(20820,1,1,2,'normal','default',1,25,3);
INSERT INTO rate_worker_places VALUES(20820,2,1,2,'normal','default',0,2,2);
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
INSERT INTO cluster_counts VALUES(1,1,20820,2,1,0,0,0);
INSERT INTO cluster_counts VALUES(1,3,20820,1,1,0,1,0);
INSERT INTO cluster_counts VALUES(2,1,20820,2,1,0,0,0);
INSERT INTO cluster_counts VALUES(2,2,20820,2,1,0,0,1);
INSERT INTO cluster_counts VALUES(2,3,20820,1,1,0,1,0);
INSERT INTO cluster_counts VALUES(3,4,20820,1,1,0,1,2);
INSERT INTO cluster_counts VALUES(4,1,20820,2,1,0,0,1);
INSERT INTO cluster_counts VALUES(4,3,20820,1,1,0,1,1);
CREATE TABLE rate_cluster_tests (
    cluster_id INTEGER NOT NULL,
    test TEXT NOT NULL,
    failed INTEGER NOT NULL,
    PRIMARY KEY (cluster_id, test)
) WITHOUT ROWID;
INSERT INTO rate_cluster_tests VALUES(1,'heap',0);
INSERT INTO rate_cluster_tests VALUES(1,'hunted',0);
INSERT INTO rate_cluster_tests VALUES(2,'parser',1);
INSERT INTO rate_cluster_tests VALUES(2,'heap',0);
INSERT INTO rate_cluster_tests VALUES(2,'hunted',0);
INSERT INTO rate_cluster_tests VALUES(3,'racy',2);
INSERT INTO rate_cluster_tests VALUES(4,'heap',1);
INSERT INTO rate_cluster_tests VALUES(4,'hunted',1);
CREATE TABLE rate_cluster_days (
    cluster_id INTEGER NOT NULL,
    day INTEGER NOT NULL,
    commit_id INTEGER NOT NULL,
    failed INTEGER NOT NULL,
    PRIMARY KEY (cluster_id, day, commit_id)
) WITHOUT ROWID;
INSERT INTO rate_cluster_days VALUES(1,20820,1,0);
INSERT INTO rate_cluster_days VALUES(1,20820,2,0);
INSERT INTO rate_cluster_days VALUES(2,20820,1,0);
INSERT INTO rate_cluster_days VALUES(2,20820,2,1);
INSERT INTO rate_cluster_days VALUES(3,20820,1,2);
INSERT INTO rate_cluster_days VALUES(4,20820,1,1);
INSERT INTO rate_cluster_days VALUES(4,20820,2,1);
CREATE TABLE rate_cluster_places (
    cluster_id INTEGER NOT NULL,
    arch INTEGER NOT NULL,
    config TEXT NOT NULL,
    flavour TEXT NOT NULL,
    failed INTEGER NOT NULL,
    PRIMARY KEY (cluster_id, arch, config, flavour)
) WITHOUT ROWID;
INSERT INTO rate_cluster_places VALUES(1,2,'normal','default',0);
INSERT INTO rate_cluster_places VALUES(2,2,'normal','default',1);
INSERT INTO rate_cluster_places VALUES(3,2,'normal','default',2);
INSERT INTO rate_cluster_places VALUES(4,2,'normal','default',2);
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
INSERT INTO sqlite_sequence VALUES('runs',120);
INSERT INTO sqlite_sequence VALUES('clusters',4);
INSERT INTO sqlite_sequence VALUES('signatures',3);
INSERT INTO sqlite_sequence VALUES('alerts',5);
INSERT INTO sqlite_sequence VALUES('failures',57);
INSERT INTO sqlite_sequence VALUES('bisections',2);
INSERT INTO sqlite_sequence VALUES('edits',2);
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
