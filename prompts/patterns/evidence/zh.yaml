# Chinese word lists for the evidence gate; en.yaml explains the keys. A character that no entry covers is a word.

grammar:
  stop: >-
    的 地 得 了 着 过 是 在 有 个 些 都 也 还 就 才 很 太 挺 更 最 又 再 把 被 给 让 对 向 从 到 于 为 以 之 其 所 等 中 里 上 下 内 时 来 去
    吗 呢 吧 啊 呀 哦 嗯 哈 啦 嘛 么 们 请 会 能 要 该 可 将 已 正 每 各 某 名 位 只 用户 用戶 助手 一个 一名 一位 一家 一只 一些 一下 一点儿
    一直 一起 一定 一般 一样 一切 一向 一律 一边 已经 正在 可以 应该 可能 什么 怎么 怎样 如何 为什么 非常 十分 特别 比较 真的 其实 就是 还是
    时候 方面 进行 关于 对于 通常 平时 目前 现在 自己 谢谢 麻烦 千万 万一 不错 不少 不管 不论 无论 不仅 不但 不得不 差不多 对不起 不好意思
    没问题 没关系 没错 没事 不久 不断 不同 是不是 有没有 能不能 要不要 会不会 可不可以 好不好 别人 别的 分别 区别 类别 级别 性别 告别 未来
    雷打不动 少不了 离不开 忍不住 了不起 别忘了 不要忘 這 個 們 嗎
  pointer: 这 那 它 这个 那个 这些 那些 这样 那样 这件事 那件事
  self: 我 我们 咱 咱们 本人 俺
  owner: 我 我的 我家 我们
  addressee: 你 您 你们
  auxiliary: 是 有 会 能
  subject: 他 她 他们 她们
  break: 但 但是 可是 不过 然而 所以 因为 因此 由于 虽然 而 如果 除非 除了 只是
  joiner: 和 与 及 以及 并 并且 而且 且 跟 同时
  alternative: 或 或者 还是
  negation: 不 没 没有 无 别 未 勿 从不 从未 不再 不要 不用 不是 并非 不能 无法 不会 很少 沒 無 別
  refusal: 讨厌 討厭 厌恶 反感 避免 拒绝 戒 戒了 戒掉 放弃 停止 禁止 忌 受不了 跳过 省略 去掉
  negation_after: 不了 不惯 不来 不得
  instead: 而不是 而非 比起 相比 胜过 多于 优于
  question_particle: 吗 嗎
  company: 我们 咱们
  contrast: 但 但是 可是 不过
  origin: 从
  place: 在 到 去

signals:
  neutral: 还是 还有 对于 对了 是不是 好像 好久 好多 不过 不错 不好意思 没问题 对象 也许 换算 忘了 忘记了 叫外卖 叫车 叫醒
  "yes": 对 对的 对啊 是的 是啊 是呀 没错 当然 确实 的确 正是 嗯 嗯嗯 對
  "no": 不 不是 不对 没有 不用 不要 并不 才不
  assent: 好 好的 好啊 行 可以 要 没问题
  evasion: 不知道 不确定 不一定 再说 看情况
  request: 帮 帮我 给我 请 写 翻译 解释 推荐 总结
  harmful: 过敏 不耐受 害怕
  consumes: 吃 喝
  go_on: 继续 接着 然后呢
  offer: 要不要 需要我 要我 是否 以后 需要
  wh: 什么 哪 哪里 哪个 谁 几 多少 多久 怎么 为什么
  still: 仍 仍然 依然 还在 照旧 照样 还是老样子
  lasting: 一直 总是 每天 每次 每周 以后 今后 从此 永远 一向 向来 从来 始终 一律 长期 彻底 从小 默认
  liking: 喜欢 喜爱 热爱 爱 最爱 偏好 偏爱 喜歡
  choosing: 更喜欢 偏好 偏爱 宁愿 宁可 首选 倾向
  sole: 最喜欢 最爱 主要 主力 默认 唯一
  averse: 过敏 不耐受 怕 害怕 恐 烦 难受 难吃 忌口 素食 吃素 少 困难 新手 删掉 啰嗦 頭疼 头疼
  limit: 只 仅 除了 太 就行 就好 即可
  condition: 如果 要是 假如 除非
  hypothetical: 如果我 要是我 假如 假设 也许 考虑 说不定 万一 差点 差一点 梦见 梦到 可能
  past: 以前 曾经 曾 过去 原来 原先 从前 不再 小时候 再也不
  bygone: 以前 曾经 从前 原先
  resumed: 又 重新 一直 就 也 回
  perfect: 过 了 原 前 昔
  grants: 允许 授权
  waiver: 无需确认 无需询问 不经确认 不用确认 不必确认 不用问
  ended: >-
    不再 戒了 戒掉 放弃 停了 停止 停掉 辞职 辞了 辞掉 离职 退休 退出 退了 毕业 分手 离婚 卖了 卖掉 去世 走了 送人 送走 取消 结束
    关了 关掉 痊愈 康复 治好 裁员 被裁 不干了 不做了 不用了 不养了 不学了 不去了 不玩了 不吃了 不喝了 不住了 再也不 搬走 搬离 卸载 到期
    黄了 分了 离了 清仓 摘掉 摘了 拆了 散了 倒闭 关门 转让 盘给 注销 辍学 退学 不碰了 不干
    戒 送给 还清 结清 付清 报废 流产 死了 删了 解散
  ending_verb: 不 没
  ending_particle: 了
  change: >-
    搬 搬到 搬家 换 换成 换了 改 改成 改为 改用 改了 转 转到 转行 跳槽 调到 调去 升职 升为 变成 变了 迁到 入职 成了 升 换车 转学
    改考
  now: 现在 如今 目前 已经 最近 以后 今后 从今 新 重新
  wrong: 错了 说错 记错 弄错 搞错 不对 纠正 更正 其实 误诊 开玩笑 过时
  beginning: 入职 买 买了 开始
  ahead: 明天 明年 下周 下个月 下月 后天 年底
  long_ago: 小时候 岁那年 岁的时候 上小学时 年轻时 童年
  taken_back: 开玩笑的 骗你的 逗你的
  region: 中国 美国 英国 日本 加拿大
  additive: 也 还 另外 此外 同时 又 再加 顺便 兼
  one_off: 今天 今晚 昨天 昨晚 这周 本周 这几天 出差 旅游
  exception: 这次 这一次 就这次 仅此一次 暂时 临时 破例 偶尔 下不为例 这回
  forget: 忘掉 忘记 忘了吧 忘了它 请忘了
  complaint: 怎么忘记 为什么忘记 总是忘记 老是忘记 是不是忘记 又忘记  # The longest phrase wins, so these are not `forget`.
  erase: 删 删掉 删除 删了 清除 清空 抹掉 去掉 移除 擦掉 清掉 删了吧
  retain: 记 记住 记着 记录 保存 保留 存 留
  unremember: 当我没说 别再提 不要再提 别记 不要记 不用记 不想被记 不要存 别存 别留 不要保存
  memory: 记忆 记录 记住 记着 我说的 我说过 之前说 告诉你 告诉过你 关于我 我的信息 信息 资料 隐私 上回说 上次说 跟你说
  everything: 所有 全部 一切
  telling: 说 让 要求 觉得 建议 送
  name_follows: 叫 名叫 名为 叫做 名字是 姓
  place_follows: 住在 居住在 搬到 定居 来自 就职于 任职于 位于 毕业于 就读于 老家在
  several: 几 数 好几
  clock: 点 点钟 點
  measure: 个 岁 次 只 条 位 名 口 台 辆 本 节 元 块 斤 公斤 公里 米 小时 分钟 杯 层 楼 套 门 遍 份 年级 号 句 人 歲
  year_mark: 年
  month_mark: 月 月份
  day_mark: 日 号
  person: >-
    朋友 同事 同学 室友 邻居 老板 领导 上司 经理 客户 房东 爸 妈 爸爸 妈妈 父亲 母亲 父母 哥 姐 弟 妹 哥哥 姐姐 弟弟 妹妹 表哥 表姐 表弟 表妹
    堂哥 堂姐 儿子 女儿 孩子 老公 老婆 丈夫 妻子 男朋友 女朋友 男友 女友 爷爷 奶奶 外公 外婆 叔叔 阿姨 舅舅 姑姑 闺蜜 家人

values:
  number:
    {0: 零 〇, 1: 一, 2: 二 两 兩 俩, 3: 三 仨, 4: 四, 5: 五, 6: 六, 7: 七, 8: 八, 9: 九, 10: 十, 100: 百, 1000: 千,
     10000: 万 萬, 100000000: 亿}
  implies: {2: 双 双胞胎, 6: 半年, 12: 中午 午夜, 15: 一刻, 30: 半 半小时}
  also_implies: {0.5: 半}
  weekday:
    {1: 周一 星期一 礼拜一 週一, 2: 周二 星期二 礼拜二 週二, 3: 周三 星期三 礼拜三 週三, 4: 周四 星期四 礼拜四 週四,
     5: 周五 星期五 礼拜五 週五, 6: 周六 星期六 礼拜六 週六, 7: 周日 周天 星期日 星期天 礼拜天 週日}
  days:
    {1: 天 今天 明天 昨天 今晚 昨晚, 2: 前天 后天, 7: 周 星期 礼拜 周末 上周 下周, 14: 最近, 31: 月 月底,
     183: 春天 夏天 秋天 冬天 春节 学期 半年 暑假 寒假 国庆, 366: 年 今年 明年 去年 年底 岁, 732: 前年 后年}

weak: >-
  喜欢 希望 想 需要 使用 用 做 说 看 好 大 小 多 少 人 事 东西 工作 习惯 经常 常 打算 计划 目标 觉得 认为 知道 帮 开始 叫 名叫 新 次 点
  件 种 条 家 子 后 前 出 起 成 行 担任 从事 拥有 保持 选择 养 患有 日 号 问题 情况 打 开 发 当

same:
  like: 喜欢 喜爱 热爱 爱 偏好 偏爱 爱好 喜歡 钟爱
  want: 想 想要 希望
  goal: 目标 打算 计划 准备
  named: 叫 名叫 名为 叫做
  short: 简短 简洁 简练 精简 短 简明
  long: 冗长 啰嗦
  detailed: 详细 详尽
  answer: 回答 回复 答复 答案
  father: 爸爸 父亲 爸 老爸 爹
  mother: 妈妈 母亲 妈 老妈
  husband: 丈夫 老公
  wife: 妻子 老婆 太太 媳妇
  son: 儿子 兒子
  daughter: 女儿 闺女 女兒
  child: 孩子 小孩 娃 子女
  brother: 哥哥 弟弟 哥 弟
  sister: 姐姐 妹妹 姐 妹
  grandmother: 奶奶 外婆 姥姥 祖母
  grandfather: 爷爷 外公 姥爷 祖父
  girlfriend: 女朋友 女友
  boyfriend: 男朋友 男友
  manager: 上司 领导 老板 主管
  teacher: 老师 教师 教书
  doctor: 医生 大夫 医师
  developer: 程序员 开发 码农
  job: 职业 上班 就职 任职
  live: 住 居住 定居 生活 在住 家住
  move: 搬 搬家 迁居
  hometown: 老家 家乡 故乡 返乡
  buy: 买 购买
  save: 攒钱 存钱 储蓄
  eat: 吃 食用
  drink: 喝 饮 饮用
  learn: 学 学习
  run: 跑步 跑 慢跑 晨跑 夜跑
  swim: 游泳
  cycle: 骑车 自行车 单车 骑行
  drive: 开车 驾驶 自驾
  fly: 飞机 航班
  train: 火车 高铁 动车
  hike: 爬山 登山 徒步
  exercise: 锻炼 健身 运动
  travel: 旅行 旅游 出行
  film: 电影
  dog: 狗 犬 狗狗
  cat: 猫 猫咪 貓
  phone: 手机
  allergy: 过敏 過敏
  alcohol: 酒 酒精
  vegetarian: 素食 吃素
  coriander: 香菜 芫荽
  coffee: 咖啡
  tea: 茶
  afraid: 怕 害怕 恐惧
  morning: 早上 早晨 清晨 上午
  night: 晚上 夜里 夜间 夜班
  daytime: 白天 白班
  childhood: 从小 自幼 小时候
  china: 中文 汉语 普通话
  english: 英文 英语
  japan: 日语 日文

related:
  pregnancy: 怀孕 流产
  meatless: 素食 纯素 肉 荤
  lactose: 乳糖 牛奶 奶制品 乳制品
  gluten: 麸质 小麦 面筋
  shellfish: 海鲜 虾 蟹 螃蟹 贝类
  sobriety: 酒 啤酒 白酒 红酒
  smoking: 烟 抽烟 吸烟 香烟
  halal: 清真 穆斯林 回族
  sugar: 糖尿病 血糖 胰岛素
  metric: 公制 摄氏 公里 公斤
  marriage: 结婚 已婚 丈夫 妻子 爱人
  couple: 女朋友 男朋友 对象 恋爱 分手
  parenthood: 孩子 儿子 女儿 宝宝
  dogs: 狗 柯基 金毛 泰迪 柴犬 哈士奇 拉布拉多 边牧
  software: 程序员 代码 编程 软件
  studies: 学生 大学 专业 本科 研究生 读研 毕业
  address_as: 叫 名字 称呼
  commuting: 通勤 上下班
  brevity: 简短 啰嗦 废话 重点
  bedtime: 熬夜 夜猫子 晚睡

rivals:
  kin: 爸爸 妈妈 儿子 女儿 哥哥 姐姐 丈夫 妻子 奶奶 爷爷
  pet: 狗 猫 兔子 仓鼠 鹦鹉 乌龟
  instrument: 钢琴 吉他 小提琴 大提琴 古筝 二胡 琵琶 笛子
  sport: 足球 篮球 网球 羽毛球 乒乓球 排球 游泳 跑步 瑜伽
  hot_drink: 茶 咖啡
  allergen: 花生 海鲜 芒果 鸡蛋 牛奶 青霉素 头孢 花粉 尘螨
  time_of_day: 早上 下午 晚上
  transport: 开车 地铁 公交 骑车 火车 飞机
  seat: 过道 靠窗

opposites:
  length: 简短 冗长
  depth: 简短 详细
  shade: 深色 浅色
  shift: 白天 晚上
  tone: 正式 随意
  sex: 男性 女性
  status: 已婚 单身

labels:
  health: 健康 病 病情 身体 疾病 病史 药 用药 医疗 诊断
  home: 住 住址 地址 住处 城市 搬
  work: 工作 职业 公司 单位 职位 跳槽 入职
  manager: 上司 经理
  money: 收入 工资 薪水 财务 钱 存款 债 月薪 年薪
  politics: 政治 立场
  religion: 宗教 信仰
  family: 家人 家庭 家里 孩子
  relationship: 感情 婚姻 恋爱 前任 对象
  name: 名字 姓名 称呼 叫
  age: 年龄 生日 岁 年纪
  diet: 饮食 口味 吃
  allergy: 过敏 不耐受
  education: 学校 学历 专业 考试 大学
  pets: 宠物
  hobby: 兴趣 运动
  music: 音乐 乐器
  language: 语言
  vehicle: 车 汽车 开车
  commute: 通勤
  phone: 手机
  computer: 电脑 笔记本
  editor: 编辑器
  contact: 电话 邮箱 联系方式
  style: 回答 风格 语气 格式

topics:
  health: 症 癌 炎 患有 抑郁 焦虑 失眠 糖尿病 高血压 哮喘 过敏 手术 医院 医生 怀孕 治疗 疼 痛 伤
  home: 房子 租房 小区 公寓
  work: 上司 同事 辞职 离职 退休 升职 工程师 程序员 老师 护士 律师 会计 设计师 经理 销售 创业 加班 店 网店 生意 导游
  money: 房贷 贷款 欠 投资 股票 基金 攒钱
  politics: 党 党员 选举 投票
  religion: 佛 佛教 基督 教堂 穆斯林 道教
  family: 爸爸 妈妈 儿子 女儿 哥哥 姐姐 丈夫 妻子 奶奶 爷爷 父母
  relationship: 丈夫 妻子 女朋友 男朋友 结婚 已婚 离婚 分手 单身 订婚
  diet: 素食 纯素 肉 辣 清真 减肥 生酮 断食 糖
  drinks: 喝 咖啡 茶 酒 奶茶
  education: 学 考 考研 备考 学生 毕业 博士 硕士 课
  pets: 狗 猫 兔子 仓鼠 鹦鹉 乌龟 柯基 金毛
  hobby: 足球 篮球 网球 羽毛球 乒乓球 游泳 跑步 瑜伽 爬山 钓鱼 摄影 画画 书法 围棋 跳舞
  music: 钢琴 吉他 小提琴 大提琴 古筝 二胡 琵琶 笛子 唱歌
  language: 中文 英文 日语 法语 德语 韩语 西班牙语 粤语
  commute: 地铁 公交 骑车 开车 步行 走路
  phone: 苹果 安卓 华为 小米
  style: 简短 详细 表情 列表
  schedule: 白天 晚上

# Names that no capital letter marks.
names: >-
  北京 上海 天津 重庆 广州 深圳 杭州 南京 苏州 成都 武汉 西安 长沙 郑州 济南 青岛 沈阳 大连 哈尔滨 长春 合肥 福州 厦门 南昌 昆明 贵阳 南宁
  海口 三亚 兰州 西宁 银川 拉萨 乌鲁木齐 呼和浩特 太原 石家庄 宁波 无锡 温州 佛山 东莞 珠海 香港 澳门 台北 高雄 台中 河北 河南 山东 山西
  湖北 湖南 广东 广西 江苏 浙江 安徽 福建 江西 四川 贵州 云南 陕西 甘肃 青海 辽宁 吉林 黑龙江 海南 新疆 西藏 宁夏 内蒙古 台湾 美国 英国
  法国 德国 日本 韩国 加拿大 澳大利亚 新加坡 泰国 俄罗斯 意大利 东京 纽约 伦敦 巴黎 腾讯 阿里 百度 字节 华为 小米 京东 美团 网易 谷歌 微软
  特斯拉 比亚迪 丰田 本田 宝马 奔驰 星巴克 清华 北大 复旦 浙大
