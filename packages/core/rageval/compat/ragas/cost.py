"""Token counts. They are always kept, so a parser has nothing to do."""

from pydantic import BaseModel

__all__ = [
    "TokenUsage",
    "get_token_usage_for_anthropic",
    "get_token_usage_for_bedrock",
    "get_token_usage_for_openai",
]

get_token_usage_for_openai = get_token_usage_for_anthropic = get_token_usage_for_bedrock = None


class TokenUsage(BaseModel):
    input_tokens: int
    output_tokens: int
    model: str = ""

    def cost(
        self, cost_per_input_token: float, cost_per_output_token: float | None = None
    ) -> float:
        if cost_per_output_token is None:
            cost_per_output_token = cost_per_input_token
        return self.input_tokens * cost_per_input_token + self.output_tokens * cost_per_output_token
