SELECT pg_catalog.set_config('search_path', '', false);
CREATE TABLE qcdoc_mem.audit (
    user_key uuid NOT NULL,
    at timestamp with time zone NOT NULL,
    number bigint NOT NULL,
    data json NOT NULL
);
ALTER TABLE qcdoc_mem.audit ALTER COLUMN number ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME qcdoc_mem.audit_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE qcdoc_mem.bars (
    user_key uuid NOT NULL,
    data json NOT NULL
);
CREATE TABLE qcdoc_mem.history (
    user_key uuid NOT NULL,
    at timestamp with time zone NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    data json NOT NULL
);
CREATE TABLE qcdoc_mem.inbox (
    user_key uuid NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    queue text NOT NULL,
    received_at double precision NOT NULL,
    attempts integer NOT NULL,
    hurried boolean DEFAULT false NOT NULL,
    data bytea NOT NULL,
    CONSTRAINT inbox_queue_check CHECK ((queue = ANY (ARRAY['model'::text, 'rules'::text])))
);
ALTER TABLE ONLY qcdoc_mem.inbox ALTER COLUMN data SET STATISTICS 0;
CREATE TABLE qcdoc_mem.migrations (
    name text NOT NULL,
    at timestamp with time zone DEFAULT now()
);
CREATE TABLE qcdoc_mem.receipts (
    user_key uuid NOT NULL,
    at timestamp with time zone NOT NULL,
    id text NOT NULL,
    data json NOT NULL
);
CREATE TABLE qcdoc_mem.records (
    user_key uuid NOT NULL,
    agent text NOT NULL,
    kind text NOT NULL,
    id text NOT NULL,
    version bigint NOT NULL,
    data json,
    label text,
    received_at timestamp with time zone,
    expires_at timestamp with time zone,
    CONSTRAINT records_kind_check CHECK ((kind = ANY (ARRAY['fact'::text, 'summary'::text, 'note'::text, 'turn'::text, 'tie'::text])))
);
ALTER TABLE ONLY qcdoc_mem.records ALTER COLUMN id SET STATISTICS 0;
CREATE TABLE qcdoc_mem.review (
    user_key uuid NOT NULL,
    agent text NOT NULL,
    id text NOT NULL,
    data json NOT NULL
);
CREATE TABLE qcdoc_mem.tokens (
    number integer NOT NULL,
    data json NOT NULL
);
CREATE TABLE qcdoc_mem.traces (
    kind text NOT NULL,
    key uuid NOT NULL,
    name text NOT NULL,
    data text NOT NULL
);
CREATE TABLE qcdoc_mem.usage (
    day date NOT NULL,
    data json NOT NULL
);
CREATE TABLE qcdoc_mem.users (
    user_key uuid NOT NULL,
    user_id bytea NOT NULL,
    epoch text NOT NULL,
    version bigint NOT NULL,
    erasure_due timestamp with time zone
);
ALTER TABLE ONLY qcdoc_mem.users ALTER COLUMN user_id SET STATISTICS 0;
CREATE TABLE qcdoc_mem.uses (
    user_key uuid NOT NULL,
    agent text NOT NULL,
    id text NOT NULL,
    count bigint NOT NULL,
    last_at timestamp with time zone NOT NULL
);
ALTER TABLE ONLY qcdoc_mem.uses ALTER COLUMN id SET STATISTICS 0;
CREATE TABLE qcdoc_mem.vectors (
    user_key uuid NOT NULL,
    agent text NOT NULL,
    model text NOT NULL,
    id text NOT NULL,
    hash bytea NOT NULL,
    vector real[] NOT NULL
);
ALTER TABLE ONLY qcdoc_mem.vectors ALTER COLUMN id SET STATISTICS 0;
ALTER TABLE ONLY qcdoc_mem.vectors ALTER COLUMN vector SET STATISTICS 0;
INSERT INTO qcdoc_mem.history VALUES ('5364f2f2-fc4f-54e9-d47a-d29cfb08ef43', '2026-12-31 04:45:36.602545+00', 'commit_9693d97ad32c', '{"id":"commit_9693d97ad32c","at":"2026-12-31T04:45:36.602545Z","actor":"sdk","agent_name":"chef","thread_id":null,"facts":[{"id":"fact_fa70e097e65b","action":"add","before":null,"after":{"id":"fact_fa70e097e65b","content":"Cooks for a living","category":"context","confidence":0.9,"created_at":"2026-12-31T04:45:36.549651Z","updated_at":"2026-12-31T04:45:36.549651Z","source":"conversation","quote":"I cook for a living","thread_id":null,"message_id":null,"avoid":"","valid_days":null,"confirmations":0,"confirmed_at":null,"reviewed_at":null,"replaces":[],"merged_from":[],"stated_at":null,"revision":1,"extra":""}}],"summaries":[{"section":"personalContext","before":null,"after":{"text":"Cooks for a living.","updated_at":"2026-12-31T04:45:36.549651Z"}}],"undoes":[],"notes":[]}');
INSERT INTO qcdoc_mem.history VALUES ('5364f2f2-fc4f-54e9-d47a-d29cfb08ef43', '2026-12-31 04:45:36.653196+00', 'commit_0ed584d4d491', '{"id":"commit_0ed584d4d491","at":"2026-12-31T04:45:36.653196Z","actor":"sdk","agent_name":"@notes","thread_id":null,"facts":[],"summaries":[],"undoes":[],"notes":[{"id":"note_85d82baae87a","action":"add","before":null,"after":{"id":"note_85d82baae87a","project":"Kitchen","name":"2026-12-31-knives","title":"Knives","content":"Sharpen on Mondays.","type":"note","created_at":"2026-12-31T04:45:36.650831Z","updated_at":"2026-12-31T04:45:36.650831Z","tags":[],"author":"sdk","extra":""}}]}');
INSERT INTO qcdoc_mem.history VALUES ('47d8bd46-8778-31cc-d61c-1cfac962cd41', '2026-12-31 04:45:36.707532+00', 'commit_fb3366f0cb04', '{"id":"commit_fb3366f0cb04","at":"2026-12-31T04:45:36.707532Z","actor":"sdk","agent_name":"wellbeing","thread_id":null,"facts":[],"summaries":[{"section":"personalContext","before":null,"after":{"text":"Is being treated for depression.","updated_at":"2026-12-31T04:45:36.661002Z"}}],"undoes":[],"notes":[]}');
INSERT INTO qcdoc_mem.history VALUES ('47d8bd46-8778-31cc-d61c-1cfac962cd41', '2026-12-31 04:45:36.75136+00', 'commit_0492cf1ed02a', '{"id":"commit_0492cf1ed02a","at":"2026-12-31T04:45:36.751360Z","actor":"sdk","agent_name":"sales","thread_id":null,"facts":[{"id":"fact_d54d61a8393a","action":"add","before":null,"after":{"id":"fact_d54d61a8393a","content":"Drives a red van","category":"context","confidence":0.9,"created_at":"2026-12-31T04:45:36.733546Z","updated_at":"2026-12-31T04:45:36.733546Z","source":"conversation","quote":"I drive a red van","thread_id":null,"message_id":null,"avoid":"","valid_days":null,"confirmations":0,"confirmed_at":null,"reviewed_at":null,"replaces":[],"merged_from":[],"stated_at":null,"revision":1,"extra":""}}],"summaries":[{"section":"workContext","before":null,"after":{"text":"Drives a red van.","updated_at":"2026-12-31T04:45:36.733546Z"}}],"undoes":[],"notes":[]}');
INSERT INTO qcdoc_mem.migrations VALUES ('procrastinate/00.00.00_01_initial.sql', '2026-12-31 04:45:36.180402+00');
INSERT INTO qcdoc_mem.migrations VALUES ('procrastinate/00.05.00_01_drop_started_at_column.sql', '2026-12-31 04:45:36.180402+00');
INSERT INTO qcdoc_mem.migrations VALUES ('procrastinate/00.05.00_02_drop_started_at_column.sql', '2026-12-31 04:45:36.180402+00');
INSERT INTO qcdoc_mem.migrations VALUES ('procrastinate/00.05.00_03_drop_procrastinate_version_table.sql', '2026-12-31 04:45:36.180402+00');
INSERT INTO qcdoc_mem.migrations VALUES ('procrastinate/00.06.00_01_fix_procrastinate_fetch_job.sql', '2026-12-31 04:45:36.180402+00');
INSERT INTO qcdoc_mem.migrations VALUES ('procrastinate/00.07.01_01_fix_trigger_status_events_insert.sql', '2026-12-31 04:45:36.180402+00');
INSERT INTO qcdoc_mem.migrations VALUES ('procrastinate/00.08.01_01_add_queueing_lock_column.sql', '2026-12-31 04:45:36.180402+00');
INSERT INTO qcdoc_mem.migrations VALUES ('procrastinate/00.10.00_01_close_fetch_job_race_condition.sql', '2026-12-31 04:45:36.180402+00');
INSERT INTO qcdoc_mem.migrations VALUES ('procrastinate/00.10.00_02_add_defer_job_function.sql', '2026-12-31 04:45:36.180402+00');
INSERT INTO qcdoc_mem.migrations VALUES ('procrastinate/00.11.00_03_add_procrastinate_periodic_defers.sql', '2026-12-31 04:45:36.180402+00');
INSERT INTO qcdoc_mem.migrations VALUES ('procrastinate/00.12.00_01_add_foreign_key_index.sql', '2026-12-31 04:45:36.180402+00');
INSERT INTO qcdoc_mem.migrations VALUES ('procrastinate/00.14.00_01_add_locks_to_periodic_defer.sql', '2026-12-31 04:45:36.180402+00');
INSERT INTO qcdoc_mem.migrations VALUES ('procrastinate/00.15.02_01_fix_procrastinate_defer_periodic_job.sql', '2026-12-31 04:45:36.180402+00');
INSERT INTO qcdoc_mem.migrations VALUES ('procrastinate/00.16.00_01_add_finish_job_and_retry_job_functions.sql', '2026-12-31 04:45:36.180402+00');
INSERT INTO qcdoc_mem.migrations VALUES ('procrastinate/00.17.00_01_add_trigger_on_job_deletion.sql', '2026-12-31 04:45:36.180402+00');
INSERT INTO qcdoc_mem.migrations VALUES ('procrastinate/00.17.00_02_delete_finished_jobs.sql', '2026-12-31 04:45:36.180402+00');
INSERT INTO qcdoc_mem.migrations VALUES ('procrastinate/00.17.00_03_add_checks_to_finish_job.sql', '2026-12-31 04:45:36.180402+00');
INSERT INTO qcdoc_mem.migrations VALUES ('procrastinate/00.17.00_04_add_checks_to_retry_job.sql', '2026-12-31 04:45:36.180402+00');
INSERT INTO qcdoc_mem.migrations VALUES ('procrastinate/00.18.01_01_fix_finish_job_compat_issue.sql', '2026-12-31 04:45:36.180402+00');
INSERT INTO qcdoc_mem.migrations VALUES ('procrastinate/00.19.00_01_add_index_on_procrastinate_jobs.sql', '2026-12-31 04:45:36.180402+00');
INSERT INTO qcdoc_mem.migrations VALUES ('procrastinate/00.22.00_01_add_kwargs_to_defer_periodic_job.sql', '2026-12-31 04:45:36.180402+00');
INSERT INTO qcdoc_mem.migrations VALUES ('procrastinate/00.23.00_01_null_locks_excluded.sql', '2026-12-31 04:45:36.180402+00');
INSERT INTO qcdoc_mem.migrations VALUES ('procrastinate/01.00.00_01_remove_old_finish_job_function.sql', '2026-12-31 04:45:36.180402+00');
INSERT INTO qcdoc_mem.migrations VALUES ('procrastinate/01.01.01_01_job_id_bigint.sql', '2026-12-31 04:45:36.180402+00');
INSERT INTO qcdoc_mem.migrations VALUES ('procrastinate/02.00.03_01_add_job_priority.sql', '2026-12-31 04:45:36.180402+00');
INSERT INTO qcdoc_mem.migrations VALUES ('procrastinate/02.05.00_01_add_periodic_job_priority.sql', '2026-12-31 04:45:36.180402+00');
INSERT INTO qcdoc_mem.migrations VALUES ('procrastinate/02.06.00_01_add_cancel_states.sql', '2026-12-31 04:45:36.180402+00');
INSERT INTO qcdoc_mem.migrations VALUES ('procrastinate/02.08.00_01_add_additional_params_to_retry_job.sql', '2026-12-31 04:45:36.180402+00');
INSERT INTO qcdoc_mem.migrations VALUES ('procrastinate/02.14.01_01_add_indexes_for_fetch_job.sql', '2026-12-31 04:45:36.180402+00');
INSERT INTO qcdoc_mem.migrations VALUES ('procrastinate/03.00.00_01_pre_cancel_notification.sql', '2026-12-31 04:45:36.180402+00');
INSERT INTO qcdoc_mem.migrations VALUES ('procrastinate/03.00.00_50_post_cancel_notification.sql', '2026-12-31 04:45:36.180402+00');
INSERT INTO qcdoc_mem.migrations VALUES ('procrastinate/03.01.00_01_pre_add_heartbeat.sql', '2026-12-31 04:45:36.180402+00');
INSERT INTO qcdoc_mem.migrations VALUES ('procrastinate/03.01.00_50_post_add_heartbeat.sql', '2026-12-31 04:45:36.180402+00');
INSERT INTO qcdoc_mem.migrations VALUES ('procrastinate/03.02.00_01_pre_batch_defer_jobs.sql', '2026-12-31 04:45:36.180402+00');
INSERT INTO qcdoc_mem.migrations VALUES ('procrastinate/03.02.00_50_post_batch_defer_jobs.sql', '2026-12-31 04:45:36.180402+00');
INSERT INTO qcdoc_mem.migrations VALUES ('procrastinate/03.03.00_01_pre_priority_lock_fetch_job.sql', '2026-12-31 04:45:36.180402+00');
INSERT INTO qcdoc_mem.migrations VALUES ('procrastinate/03.04.00_01_pre_add_retry_failed_job_procedure.sql', '2026-12-31 04:45:36.180402+00');
INSERT INTO qcdoc_mem.migrations VALUES ('procrastinate/03.04.00_50_post_add_retry_failed_job_procedure.sql', '2026-12-31 04:45:36.180402+00');
INSERT INTO qcdoc_mem.migrations VALUES ('001_memory.sql', '2026-12-31 04:45:36.180402+00');
INSERT INTO qcdoc_mem.receipts VALUES ('5364f2f2-fc4f-54e9-d47a-d29cfb08ef43', '2026-12-31 04:45:36.610121+00', 'receipt_7c938a33252c', '{"id": "receipt_7c938a33252c", "at": "2026-12-31T04:45:36.610121Z", "status": "stored", "user_id": "solo", "agent_name": "chef", "thread_id": null, "extractor": "host", "prompt_version": "56ba1822a8e4", "dry_run": false, "commit_id": "commit_9693d97ad32c", "applied": [{"decision": "add", "content": "Cooks for a living", "id": "fact_fa70e097e65b"}, {"decision": "summaries", "content": "Cooks for a living.", "id": "personalContext"}], "rejected": [], "error": null, "usage": {"calls": 0, "input_tokens": 0, "output_tokens": 0, "total_tokens": 0}}');
INSERT INTO qcdoc_mem.receipts VALUES ('47d8bd46-8778-31cc-d61c-1cfac962cd41', '2026-12-31 04:45:36.724766+00', 'receipt_194d2fdf56f2', '{"id": "receipt_194d2fdf56f2", "at": "2026-12-31T04:45:36.724766Z", "status": "stored", "user_id": "pair", "agent_name": "wellbeing", "thread_id": null, "extractor": "host", "prompt_version": "56ba1822a8e4", "dry_run": false, "commit_id": "commit_fb3366f0cb04", "applied": [{"decision": "summaries", "content": "Is being treated for depression.", "id": "personalContext"}], "rejected": [], "error": null, "usage": {"calls": 0, "input_tokens": 0, "output_tokens": 0, "total_tokens": 0}}');
INSERT INTO qcdoc_mem.receipts VALUES ('47d8bd46-8778-31cc-d61c-1cfac962cd41', '2026-12-31 04:45:36.758884+00', 'receipt_db3caf1acbee', '{"id": "receipt_db3caf1acbee", "at": "2026-12-31T04:45:36.758884Z", "status": "stored", "user_id": "pair", "agent_name": "sales", "thread_id": null, "extractor": "host", "prompt_version": "56ba1822a8e4", "dry_run": false, "commit_id": "commit_0492cf1ed02a", "applied": [{"decision": "add", "content": "Drives a red van", "id": "fact_d54d61a8393a"}, {"decision": "summaries", "content": "Drives a red van.", "id": "workContext"}], "rejected": [], "error": null, "usage": {"calls": 0, "input_tokens": 0, "output_tokens": 0, "total_tokens": 0}}');
INSERT INTO qcdoc_mem.records VALUES ('5364f2f2-fc4f-54e9-d47a-d29cfb08ef43', 'chef', 'fact', 'fact_fa70e097e65b', 1798692336602545, '{"id":"fact_fa70e097e65b","content":"Cooks for a living","category":"context","confidence":0.9,"created_at":"2026-12-31T04:45:36.549651Z","updated_at":"2026-12-31T04:45:36.549651Z","source":"conversation","quote":"I cook for a living","thread_id":null,"message_id":null,"avoid":"","valid_days":null,"confirmations":0,"confirmed_at":null,"reviewed_at":null,"replaces":[],"merged_from":[],"stated_at":null,"revision":1,"extra":""}', 'context', NULL, NULL);
INSERT INTO qcdoc_mem.records VALUES ('5364f2f2-fc4f-54e9-d47a-d29cfb08ef43', '', 'summary', 'personalContext', 1798692336602545, '{"text":"Cooks for a living.","updated_at":"2026-12-31T04:45:36.549651Z"}', NULL, NULL, NULL);
INSERT INTO qcdoc_mem.records VALUES ('5364f2f2-fc4f-54e9-d47a-d29cfb08ef43', '@notes', 'note', 'note_85d82baae87a', 1798692336653196, '{"id":"note_85d82baae87a","project":"Kitchen","name":"2026-12-31-knives","title":"Knives","content":"Sharpen on Mondays.","type":"note","created_at":"2026-12-31T04:45:36.650831Z","updated_at":"2026-12-31T04:45:36.650831Z","tags":[],"author":"sdk","extra":""}', NULL, NULL, NULL);
INSERT INTO qcdoc_mem.records VALUES ('47d8bd46-8778-31cc-d61c-1cfac962cd41', '', 'summary', 'personalContext', 1798692336707532, '{"text":"Is being treated for depression.","updated_at":"2026-12-31T04:45:36.661002Z"}', NULL, NULL, NULL);
INSERT INTO qcdoc_mem.records VALUES ('47d8bd46-8778-31cc-d61c-1cfac962cd41', 'sales', 'fact', 'fact_d54d61a8393a', 1798692336751360, '{"id":"fact_d54d61a8393a","content":"Drives a red van","category":"context","confidence":0.9,"created_at":"2026-12-31T04:45:36.733546Z","updated_at":"2026-12-31T04:45:36.733546Z","source":"conversation","quote":"I drive a red van","thread_id":null,"message_id":null,"avoid":"","valid_days":null,"confirmations":0,"confirmed_at":null,"reviewed_at":null,"replaces":[],"merged_from":[],"stated_at":null,"revision":1,"extra":""}', 'context', NULL, NULL);
INSERT INTO qcdoc_mem.records VALUES ('47d8bd46-8778-31cc-d61c-1cfac962cd41', '', 'summary', 'workContext', 1798692336751360, '{"text":"Drives a red van.","updated_at":"2026-12-31T04:45:36.733546Z"}', NULL, NULL, NULL);
INSERT INTO qcdoc_mem.users VALUES ('5364f2f2-fc4f-54e9-d47a-d29cfb08ef43', '\x736f6c6f', '3aef57b1ca5419ae', 1798692336653196, NULL);
INSERT INTO qcdoc_mem.users VALUES ('47d8bd46-8778-31cc-d61c-1cfac962cd41', '\x70616972', '1c8a58f2cc21f27a', 1798692336751360, NULL);
SELECT pg_catalog.setval('qcdoc_mem.audit_number_seq', 1, false);
ALTER TABLE ONLY qcdoc_mem.audit
    ADD CONSTRAINT audit_pkey PRIMARY KEY (user_key, at, number);
ALTER TABLE ONLY qcdoc_mem.bars
    ADD CONSTRAINT bars_pkey PRIMARY KEY (user_key);
ALTER TABLE ONLY qcdoc_mem.history
    ADD CONSTRAINT history_pkey PRIMARY KEY (user_key, at, id);
ALTER TABLE ONLY qcdoc_mem.inbox
    ADD CONSTRAINT inbox_pkey PRIMARY KEY (user_key, id);
ALTER TABLE ONLY qcdoc_mem.migrations
    ADD CONSTRAINT migrations_pkey PRIMARY KEY (name);
ALTER TABLE ONLY qcdoc_mem.receipts
    ADD CONSTRAINT receipts_pkey PRIMARY KEY (user_key, at, id);
ALTER TABLE ONLY qcdoc_mem.records
    ADD CONSTRAINT records_pkey PRIMARY KEY (user_key, agent, kind, id);
ALTER TABLE ONLY qcdoc_mem.review
    ADD CONSTRAINT review_pkey PRIMARY KEY (user_key, agent, id);
ALTER TABLE ONLY qcdoc_mem.tokens
    ADD CONSTRAINT tokens_pkey PRIMARY KEY (number);
ALTER TABLE ONLY qcdoc_mem.traces
    ADD CONSTRAINT traces_pkey PRIMARY KEY (kind, key, name);
ALTER TABLE ONLY qcdoc_mem.usage
    ADD CONSTRAINT usage_pkey PRIMARY KEY (day);
ALTER TABLE ONLY qcdoc_mem.users
    ADD CONSTRAINT users_pkey PRIMARY KEY (user_key);
ALTER TABLE ONLY qcdoc_mem.uses
    ADD CONSTRAINT uses_pkey PRIMARY KEY (user_key, agent, id);
ALTER TABLE ONLY qcdoc_mem.vectors
    ADD CONSTRAINT vectors_pkey PRIMARY KEY (user_key, agent, model, id);
CREATE INDEX records_expires_at_idx ON qcdoc_mem.records USING btree (expires_at) WHERE (kind = 'turn'::text);
CREATE INDEX records_received_at_idx ON qcdoc_mem.records USING btree (received_at) WHERE (kind = 'turn'::text);
CREATE INDEX records_user_key_version_idx ON qcdoc_mem.records USING btree (user_key, version);
CREATE INDEX users_erasure_due_idx ON qcdoc_mem.users USING btree (erasure_due) WHERE (erasure_due IS NOT NULL);
