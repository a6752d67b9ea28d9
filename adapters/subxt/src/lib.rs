//! subxt's RPC client over smoldot, on any light-client platform.
