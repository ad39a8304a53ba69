-- Each agent has its own summaries. Those that a user's agents shared, under the agent '', go to the only agent if
-- there is just one, and otherwise to the default agent. `shared_summaries.py` reads format 1 by the same rule.
lock table users, records, history, review in access exclusive mode;

update records set agent = (
    select case when count(*) = 1 then min(name) else '__default__' end from (
        select other.agent from records other where other.user_key = records.user_key
        union select review.agent from review where review.user_key = records.user_key
        union select substring(history.data::text from '"agent_name" *: *"([^"]*)"') from history
        where history.user_key = records.user_key
    ) agents (name)
    where name not in ('', '@notes')
)
where agent = '';

-- `upgrading.py` makes past facts from history, later in this transaction. A past fact and an answer are rows of the
-- kind 'fact' with no label. A current fact uses `received_at` and `expires_at`, as `records.py` describes.

-- A new epoch makes each running reader load its users again.
alter table users add format integer;
update users set format = 2, epoch = md5(random()::text);

-- Every write inserts or updates the user's row. A process of format 1 that is still running gives no format, so its
-- writes fail with this constraint's name.
alter table users add constraint this_database_needs_a_newer_qcdoc_mem check (format is not null);
