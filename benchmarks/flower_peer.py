"""Flower's SecAgg+ with its own client and server code and no network. Run by secure_sum.py.

Flower's pins clash with Likemind's, so this runs in an environment of its own.
"""

import copy
import json
import logging
import sys
import time
from types import SimpleNamespace

import numpy as np
from flwr.app import ConfigRecord, Context, Message, RecordDict
from flwr.client.mod import secaggplus_mod
from flwr.common import Code, FitRes, Status, ndarrays_to_parameters, parameters_to_ndarrays
from flwr.compat.common import recorddict_compat as compat
from flwr.server import LegacyContext
from flwr.server.workflow import SecAggPlusWorkflow
from flwr.server.workflow.constant import MAIN_CONFIGS_RECORD, MAIN_PARAMS_RECORD, Key
from flwr.supercore.task_identity import TaskIdentity

SHARES, THRESHOLD = 7, 4


def new_context(node):
    return Context(run_id=1, node_id=node, node_config={}, state=RecordDict(), run_config={})


class Members:
    """Stands where Flower's grid does, and hands each message straight to its member."""

    def __init__(self, vectors):
        self.vectors = dict(enumerate(vectors, 2))
        self.contexts = {node: new_context(node) for node in self.vectors}
        self.seconds = self.copying = self.bytes_sent = 0

    def send_and_receive(self, messages, timeout=None):
        replies = []
        for message in messages:
            began = time.process_time()
            message = copy.deepcopy(message)
            copied = time.process_time()
            replies.append(secaggplus_mod(message, self.contexts[message.metadata.dst_node_id], self.fit))
            self.seconds += time.process_time() - copied
            self.copying += copied - began
            for record in replies[-1].content.config_records.values():
                parts = [
                    part for value in record.values() for part in (value if type(value) is list else [value])
                ]
                self.bytes_sent += sum(len(part) for part in parts if type(part) is bytes)
        return replies

    def fit(self, message, context):
        result = FitRes(
            Status(Code.OK, ""), ndarrays_to_parameters([self.vectors[context.node_id]]), 1000, {}
        )
        return Message(compat.fitres_to_recorddict(result, False), reply_to=message)


def main(count, length):
    logging.getLogger("flwr").setLevel(logging.ERROR)
    TaskIdentity.run_id = TaskIdentity.node_id = TaskIdentity.task_id = 1
    vectors = np.random.default_rng(0).random((count, length), np.float32)
    members, server = Members(vectors), LegacyContext(new_context(1))
    for node in members.vectors:
        server.client_manager.register(SimpleNamespace(cid=str(node), node_id=node))
    server.state.config_records[MAIN_CONFIGS_RECORD] = ConfigRecord({Key.CURRENT_ROUND: 1})
    nothing = ndarrays_to_parameters([np.zeros(1, np.float32)])
    server.state.array_records[MAIN_PARAMS_RECORD] = compat.parameters_to_arrayrecord(nothing, True)
    # The workflow ends by averaging a copy of its result for each member, which is no part of the sum.
    server.strategy.aggregate_fit = lambda _, results, failures: (results[0][1].parameters, {})

    began = time.process_time()
    SecAggPlusWorkflow(SHARES, THRESHOLD)(members, server)
    everyone = time.process_time() - began - members.copying

    result = compat.arrayrecord_to_parameters(server.state.array_records[MAIN_PARAMS_RECORD], True)
    assert np.allclose(parameters_to_ndarrays(result)[0], vectors.mean(axis=0), atol=1e-3)
    print(json.dumps([members.seconds / count, everyone, members.bytes_sent / count]))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
