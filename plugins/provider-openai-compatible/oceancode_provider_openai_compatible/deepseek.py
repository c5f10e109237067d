"""DeepSeek thinks unless it is told not to, and insists on getting its reasoning back."""

from oceancode import Json, Message, Request, wire_items
from oceancode_provider_openai_compatible.chat import Chat, system_message
from oceancode_provider_openai_compatible.history import chat_messages


class DeepSeek(Chat):
    lists_windows = False

    def messages(self, request: Request) -> list[Json | bytes]:
        return [*system_message(request), *wire_items(request.messages, _with_reasoning)]

    def effort(self, level: str) -> Json:
        return {"thinking": {"type": "disabled"}} if level == "none" else super().effort(level)


def _with_reasoning(message: Message) -> list[Json]:
    """A turn without the field is a 400, even a turn that another model made."""
    items = chat_messages(message)
    if message.role == "assistant":
        items[0].setdefault("reasoning_content", "")
    return items
