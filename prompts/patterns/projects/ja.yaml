# The keys are explained in en.yaml.
personal: ['(私|僕|俺|わたし)(?!たち|達)']
local: ['この|その|ここ|これ|それ|うちの']
software: ['プロジェクト|リポジトリ|フォルダ|ディレクトリ|ファイル|ブランチ|デプロイ']
