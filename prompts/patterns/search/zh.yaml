# Characters and pairs that a query drops, unless it has no others.
stop_words: >
  的 了 吗 嗎 呢 啊 呀 吧 嘛 哦 是 我 你 么 麼 啥 什 哪 谁 誰 怎 着 请 請 什么 什麼 怎么 怎麼 哪里 哪儿 哪个 请问 来着 是什 是啥 我的 用户
