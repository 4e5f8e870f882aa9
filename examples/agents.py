"""A LangGraph agent and a LlamaIndex agent, each over three turns. No key is needed.

The models are stand-ins that read from a script. Each agent asks an inner model, which makes up
free coffee, and repeats it. The answer is held against the handbook, not against the inner answer.
"""

from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from llama_index.core import Document, SummaryIndex
from llama_index.core.agent.workflow import ReActAgent
from llama_index.core.llms import CompletionResponse, CustomLLM, LLMMetadata
from llama_index.core.llms.callbacks import llm_completion_callback
from llama_index.core.tools import QueryEngineTool

from rageval_langchain import evaluate_chain
from rageval_llamaindex import evaluate_engine

HANDBOOK = [
    "The first ferry leaves at 06:40.",
    "An adult ticket costs 12 crowns. A ticket for children costs 6 crowns.",
]
TURNS = ["When does the first ferry leave?", "What does an adult ticket cost?", "And for children?"]
INNER = ["It leaves at 06:40, and free coffee is served on board.", "12 crowns, or 6 for children."]
ANSWERS = [
    "The first ferry leaves at 06:40. Free coffee is served on board.",
    "An adult ticket costs 12 crowns.",
    "It costs 6 crowns.",
]


class ChatScript(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self


def calling(name, question):
    return AIMessage(
        "", tool_calls=[{"name": name, "args": {"question": question}, "id": question}]
    )


def langgraph_agent():
    @tool
    def handbook(question: str) -> list[str]:
        """Finds pages of the handbook."""
        return HANDBOOK

    @tool
    def ask_desk(question: str) -> str:
        """Asks the information desk."""
        return desk.invoke({"messages": [("user", question)]})["messages"][-1].text

    inner = [calling("handbook", TURNS[0]), INNER[0], calling("handbook", TURNS[1]), INNER[1]]
    outer = [calling("ask_desk", TURNS[0]), ANSWERS[0], calling("ask_desk", TURNS[1]), *ANSWERS[1:]]
    desk = create_agent(ChatScript(messages=iter(inner)), [handbook], checkpointer=False)
    return create_agent(ChatScript(messages=iter(outer)), [ask_desk], checkpointer=InMemorySaver())


class Script(CustomLLM):
    replies: list[str]

    @property
    def metadata(self):
        return LLMMetadata()

    @llm_completion_callback()
    def complete(self, prompt, formatted=False, **options):
        return CompletionResponse(text=self.replies.pop(0))

    def stream_complete(self, prompt, formatted=False, **options):
        raise NotImplementedError


def llamaindex_agent():
    index = SummaryIndex.from_documents([Document(text=text) for text in HANDBOOK])
    engine = index.as_query_engine(llm=Script(replies=[*INNER, INNER[1]]))
    replies = []
    for question, answer in zip(TURNS, ANSWERS, strict=True):
        replies += [
            f'Thought: I will ask.\nAction: desk\nAction Input: {{"input": "{question}"}}',
            f"Thought: I can answer.\nAnswer: {answer}",
        ]
    desk = QueryEngineTool.from_defaults(engine, "desk", "Asks the information desk.")
    return ReActAgent(tools=[desk], llm=Script(replies=replies), streaming=False)


if __name__ == "__main__":
    for name, result in {
        "LangGraph": evaluate_chain(langgraph_agent(), [TURNS], ["faithfulness"]),
        "LlamaIndex": evaluate_engine(llamaindex_agent(), [TURNS], ["faithfulness"]),
    }.items():
        for row in result.rows:
            score = row.scores["faithfulness"]
            faults = [each.text for each in score.evidence if each.verdict is False]
            print(f"{name}, turn {row.sample.metadata['turn']}: {score.value:.2f}", *faults)
