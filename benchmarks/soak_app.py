"""The app that soak.py serves: a LangChain chain with a new handler for each request."""

import asyncio
import os

from starlette.applications import Starlette
from starlette.responses import PlainTextResponse
from starlette.routing import Route

from apps import chain
from rageval.online.keeper import Keeper
from rageval.online.worker import Worker
from rageval_langchain import RagEvalCallbackHandler

SETTINGS = {
    "metrics": ["faithfulness"],
    "llm": "judge",
    "sample_rate": 0.5,
    "daily_tokens": int(os.environ["SOAK_BUDGET"]),
    "out": "live.jsonl",
    "spool": True,
}
CHAIN, JOURNAL = chain(), os.open("journal", os.O_WRONLY | os.O_APPEND | os.O_CREAT)


def ask(question):
    handler = RagEvalCallbackHandler(**SETTINGS, on_result=lambda row: None)
    return CHAIN.invoke(question, {"callbacks": [handler], "metadata": {"session_id": question}})


# A killed process takes its counts with it, so each step is written down where soak.py can see it.
def keep(self, held, jobs, keep=Keeper.keep):
    for job in (kept := keep(self, held, jobs)):
        os.write(JOURNAL, f"{job.sample.question} spooled\n".encode() * bool(job.key))
    return kept


def finish(self, job, outcome, finish=Worker._finish):
    if outcome == "over_budget":
        os.write(JOURNAL, f"{job.sample.question} {outcome}\n".encode())
    finish(self, job, outcome)


Keeper.keep, Worker._finish = keep, finish
scorer = RagEvalCallbackHandler(**SETTINGS)


def wsgi(environ, start_response):
    start_response("200 OK", [])
    return [ask(environ["PATH_INFO"][1:]).encode()]


async def answer(request):
    return PlainTextResponse(await asyncio.to_thread(ask, request.path_params["question"]))


asgi = Starlette(routes=[Route("/{question}", answer)], lifespan=scorer.lifespan)
if os.environ.get("SOAK_WARM_UP"):
    ask(f"warm-up-{os.getpid()}")
