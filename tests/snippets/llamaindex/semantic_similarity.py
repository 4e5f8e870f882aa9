from llama_index.core import MockEmbedding, Settings
from llama_index.core.base.embeddings.base import SimilarityMode
from llama_index.core.evaluation import SemanticSimilarityEvaluator

Settings.embed_model = MockEmbedding(embed_dim=8)
small = MockEmbedding(embed_dim=2)
evaluators = [
    SemanticSimilarityEvaluator(),
    SemanticSimilarityEvaluator(embed_model=small, similarity_mode=SimilarityMode.DOT_PRODUCT),
    SemanticSimilarityEvaluator(similarity_fn=lambda a, b: 0.7, similarity_threshold=0.6),
]
results = [
    e.evaluate(response="A ticket costs six euros.", reference="It costs five euros.")
    for e in evaluators
]

shown = {
    "feedback": results[0].feedback,
    "same": {
        "scores": [round(float(result.score), 4) for result in results],
        "passing": [result.passing for result in results],
        "echo": [results[0].query, results[0].response],
    },
}
