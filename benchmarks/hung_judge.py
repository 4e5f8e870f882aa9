"""100,000 LangChain requests, all sampled, while the judge's server never answers."""

import socket

from apps import chain
from common import print_table, resident_megabytes
from rageval.judges import LLMJudge
from rageval_langchain import RagEvalCallbackHandler

with socket.create_server(("127.0.0.1", 0)) as silent:
    judge = LLMJudge("hung", base_url=f"http://127.0.0.1:{silent.getsockname()[1]}/v1")
    app, handler, rows = chain(), RagEvalCallbackHandler(["faithfulness"], judge, cache=False), []
    for number in range(1, 100_001):
        app.invoke(f"Question {number}?", {"callbacks": [handler]})
        if number % 20_000 == 0:
            counts = dict(vars(handler.counts))
            assert counts.pop("seen") == number == sum(counts.values())
            outcomes = ", ".join(f"{count} {name}" for name, count in counts.items() if count)
            rows.append([number, f"{resident_megabytes():.0f} MB", outcomes])
    print_table(["Requests", "Memory", "Outcomes"], rows)
    handler.close(0)
