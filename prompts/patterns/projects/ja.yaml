# The keys are explained in en.yaml. There is no `speaker`, because Japanese usually leaves out "I".
scope: ['この(プロジェクト|リポジトリ)']
software: ['ここでは', 'プロジェクト|リポジトリ|フォルダ|ディレクトリ|ファイル|ブランチ|デプロイ|私たち']
