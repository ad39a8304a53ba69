# Japanese word lists for the evidence gate; en.yaml explains the keys. Hiragana that no entry covers is grammar.

grammar:
  stop: ユーザー ユーザ 的 方 事 中 時 毎 御 少ない しかない かもしれない ければならない なければ
  pointer: それ これ あれ その この
  self: 私 僕 俺 わたし 自分
  owner: 私の 僕の うちの
  addressee: あなた
  break: けど けれど ので でも しかし
  negation_after: ない ません なかった なく 嫌い 苦手 やめた やめました 辞めた 辞めました 避け
  question_particle: ですか ますか
  contrast: けど でも しかし

signals:
  "yes": はい ええ うん そうです そうだ その通り もちろん
  "no": いいえ いや 違う 違います ううん
  assent: お願い いいよ いいです
  offer: ましょうか
  wh: 何 どこ いつ 誰 どの どれ どう
  still: まだ 相変わらず 今も
  lasting: いつも 毎日 毎朝 毎週 ずっと これから 今後 常に
  liking: 好き 大好き 好む
  averse: アレルギー 怖い 無理 ベジタリアン 控え 不要 禁止
  limit: だけ のみ しか より
  hypothetical: もし かもしれない つもり
  past: 以前 昔 かつて もう
  ended: やめた やめました やめて 辞めた 辞めました もう 退職 卒業 別れ 離婚 売った 売りました 手放 亡くな 終わ 解約 退会 辞め 中止 閉店
  change: 変え 変わ 引っ越 引越 転職 乗り換え 切り替え 移っ 異動 になりました になった
  now: 今は 現在 最近 これから
  wrong: 間違 実は 訂正
  ahead: 明日 来週 来月 来年
  long_ago: 子供の頃 小さい頃 歳の時
  taken_back: 冗談
  additive: も始め さらに 他にも
  one_off: 今日 今夜 今週
  exception: 今回 今日だけ 一時的
  forget: 忘れて
  erase: 消して 削除 消去
  unremember: 覚えないで 記憶しないで 保存しないで
  memory: 記憶 メモリ 記録 情報 話した 言った
  everything: 全部 すべて
  clock: 時
  measure: 人 匹 歳 才 回 個 本 台 円 冊 杯 分 つ
  year_mark: 年
  month_mark: 月
  day_mark: 日
  person: 友達 友人 同僚 上司 父 母 兄 姉 弟 妹 息子 娘 夫 妻 彼氏 彼女 子供 家族

values:
  number: {1: 一 ひとり, 2: 二 ふたり, 3: 三, 4: 四, 5: 五, 6: 六, 7: 七, 8: 八, 9: 九, 10: 十, 100: 百, 1000: 千, 10000: 万}
  implies: {30: 半}
  weekday: {1: 月曜 月曜日, 2: 火曜 火曜日, 3: 水曜 水曜日, 4: 木曜 木曜日, 5: 金曜 金曜日, 6: 土曜 土曜日, 7: 日曜 日曜日}
  days: {1: 日 今日 明日 昨日, 7: 週 週末 来週 先週, 31: 月 来月 先月, 183: 春 夏 秋 冬 半年,
    366: 年 今年 来年 去年 昨年 歳}

weak: 好き 使 思 言 行 見 人 大 小 希望 予定

same:
  like: 好き 大好き 好む 好み
  live: 住 在住 居住 暮ら
  move: 引っ越 引越 転居
  short: 短 簡潔
  answer: 回答 返事 返答 答え
  father: 父 父親 お父さん
  mother: 母 母親 お母さん
  son: 息子
  daughter: 娘
  wife: 妻 嫁 奥さん
  husband: 夫 旦那 主人
  job: 仕事 職業 勤務 勤め 働
  dog: 犬 いぬ イヌ
  cat: 猫 ねこ ネコ
  cycle: 自転車
  allergy: アレルギー

rivals:
  kin: 父 母 息子 娘 妻 夫 兄 姉 弟 妹
  pet: 犬 猫
  transport: 電車 バス 自転車

labels:
  health: 健康 病気 持病 薬 体調
  home: 住 住所 引っ越
  work: 仕事 会社 職場 転職
  money: 収入 給料 年収 お金
  family: 家族
  name: 名前 呼
  age: 年齢 誕生日
  commute: 通勤

topics:
  health: 病 症 アレルギー 喘息 通院 治療
  family: 父 母 息子 娘 妻 夫 兄 姉 弟 妹 子供
  pets: 犬 猫
  commute: 電車 バス 自転車 徒歩

names: >-
  北海道 青森 岩手 宮城 秋田 山形 福島 茨城 栃木 群馬 埼玉 千葉 東京 神奈川 新潟 富山 石川 福井 山梨 長野 岐阜 静岡 愛知 三重 滋賀 京都 大阪
  兵庫 奈良 和歌山 鳥取 島根 岡山 広島 山口 徳島 香川 愛媛 高知 福岡 佐賀 長崎 熊本 大分 宮崎 鹿児島 沖縄 札幌 仙台 横浜 名古屋 神戸 金沢
  トヨタ ソニー ホンダ 楽天 任天堂 アメリカ イギリス フランス ドイツ 中国 韓国
