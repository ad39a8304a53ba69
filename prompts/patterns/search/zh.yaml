# Characters and pairs that a query drops, unless it has no others.
stop_words: >
  的 了 吗 嗎 呢 啊 呀 吧 嘛 哦 是 我 你 么 麼 啥 什 哪 谁 誰 怎 着 请 請 什么 什麼 怎么 怎麼 哪里 哪儿 哪个 请问 来着 是什 是啥 我的 用户
  说 我说 说了 说过 了什 过什 聊 聊了

asking_words: 助手 推荐 建议 提醒 记得 之前 上次 名字 叫 给 过 那个
referring_back: 你说 你推荐 你建议 上次 之前 来着

calendar:
  weekday: {1: 周一 星期一, 2: 周二 星期二, 3: 周三 星期三, 4: 周四 星期四, 5: 周五 星期五, 6: 周六 星期六, 7: 周日 星期天 星期日}
  unit: {day: 天, week: 周 星期 个星期, month: 个月, year: 年}
  count: {1: 一, 2: 两, 3: 三 几, 4: 四, 5: 五, 6: 六, 7: 七, 8: 八, 9: 九, 10: 十}
  recent:
    {0 day: 今天, 1 day: 昨天 昨晚, 2 day: 前天, 0 week: 这周 本周 这星期, 1 week: 上周 上星期 上个星期, 0 month: 这个月 本月,
     1 month: 上个月 上月, 0 year: 今年, 1 year: 去年, 2 year: 前年,
     -1 day: 明天, -2 day: 后天, -1 week: 下周 下星期 下个星期, -1 month: 下个月 下月, -1 year: 明年}

# The other patterns of en.yaml work with these words too.
periods:
  - (?:(?P<year>\d{4})年)?(?P<month>\d\d?)月(?:(?P<day>\d\d?)[日号])?
  - (?P<year>\d{4})年
  - (?:$count|(?P<count>\d{1,3}))$unit[以之]?前
  - (?P<past>最近|过去)(?:$count|(?P<count>\d{1,3}))$unit
