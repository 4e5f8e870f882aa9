"""Time and memory to link 10,000 chunks for a test set, with the local embedding model."""

import asyncio
import random
import resource
import time

from common import made_up_sample, resident_megabytes
from rageval.calls.gateway import Gateway
from rageval.judges import Inquiry, LocalEmbeddings
from rageval.testset.chunks import Chunk
from rageval.testset.graph import Graph

draws = random.Random(0)
names = ["".join(draws.choices("aeioulnrst", k=7)).title() for _ in range(20_000)]


def chunk(number):
    mentions = f"It was {', and '.join(draws.sample(names, 8))}. "
    return Chunk(
        str(number), str(number // 20), mentions + made_up_sample(number)["contexts"][0][:880]
    )


async def main():
    embedder, inquiry = LocalEmbeddings(), Inquiry(None, Gateway())
    await embedder.embed(inquiry, [chunk(0).text])
    model, start = resident_megabytes(), time.perf_counter()
    graph = Graph([chunk(number) for number in range(10_000)])
    await graph.embed(embedder, inquiry, lambda count: None)
    embedded = time.perf_counter()
    assert all(graph.links(at) for at in range(0, 10_000, 10)) and graph.search("ferry", 5)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    linked = time.perf_counter()
    print(f"Embedding {embedded - start:.0f} s; 1,000 chunks' links {linked - embedded:.0f} s")
    print(f"Peak memory {peak - model:.0f} MB beyond the model's {model:.0f} MB")


asyncio.run(main())
