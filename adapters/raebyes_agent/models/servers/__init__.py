"""One module a kind of model server."""

from raebyes_agent.models.servers import llama_server, lm_studio, ollama, vllm

# In the order in which they are probed. `plain` takes whatever is none of these.
SERVERS = (llama_server.SERVER, ollama.SERVER, vllm.SERVER, lm_studio.SERVER)
