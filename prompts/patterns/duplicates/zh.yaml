# Simplified and Traditional Chinese. The keys are explained in en.yaml; here each character is a word.
openers:
  - 请?(?:注意|记住|記住)(?=[,:])
  - 顺便说一下|顺便一提|順便一提|另外(?=,|用户|用戶)|其实|其實|对了(?=,)|备注(?=:)
owners:
  - (?:该|該|这位|這位)?(?:用户|用戶|使用者)的
  - 我的
subjects:
  - (?:该|該|这位|這位)?(?:用户|用戶|使用者)(?!体验|體驗|界面|介面|名(?!字|叫))
  - 我(?![们們国國])
after_subject:
  - 其实|其實|目前|也(?![许許门門])|还(?=喜欢|会|养)|真的
closers:
  - '[啊呀哦啦]'
idle:
  - (?<=是)一[名位个個](?![人月星小])
copulas: [是]
negations: [不 没 沒 无 無 非 别 別 未]
conjunctions: [和 与 與 及 或 跟]
before_list: [欢 歡 爱 愛 会 會 说 說 用 吃 喝 对 對 是 有 学 學 养 養 了 写 寫 懂 长 長 悉 厌 厭 在 括 玩 打 看 听 聽 通 着]
after_list: [过 過 都]
order_words: [先 再 序 次 首 第 后 後 步]
