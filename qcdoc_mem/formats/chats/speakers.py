"""The names that people give to the speakers of a conversation."""

from qcdoc_mem.conversations.messages import normalize_role
from qcdoc_mem.text.words import fold

_USER_NAMES = (
    "me you customer client 用户 用戶 使用者 我 ユーザー 사용자 usuario utilisateur benutzer nutzer пользователь"
)
_ASSISTANT_NAMES = (
    "agent chatbot claude gemini copilot bard bing deepseek 助手 助理 ai助手 机器人 機器人 アシスタント "
    "어시스턴트 asistente assistent ассистент"
)
_SYSTEM_NAMES = "系统 系統 システム sistema systeme"
_ROLES_BY_NAME = {
    **dict.fromkeys(_USER_NAMES.split(), "user"),
    **dict.fromkeys(_ASSISTANT_NAMES.split(), "assistant"),
    **dict.fromkeys(_SYSTEM_NAMES.split(), "system"),
    "工具": "tool",
}


def role_of_label(label: str) -> str | None:
    """Return the role for an API's name for it, or for a label such as `Me`, `Claude` or `用户`."""
    name = fold(label).strip().rstrip(".:")
    return normalize_role(name) or _ROLES_BY_NAME.get(name)
