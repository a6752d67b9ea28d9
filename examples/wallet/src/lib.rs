//! A small Ethereum wallet that runs as a command, as a page and in the simulator.
