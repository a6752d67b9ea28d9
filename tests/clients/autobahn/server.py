"""Serves Autobahn's cases on loopback, where its own command would listen on every interface.

It prints its port and each verdict. After a line on standard input, it writes its reports to the
folder that is its argument, and stops. Autobahn needs Python 2.7.
"""

from __future__ import print_function

import sys

from autobahntestsuite.fuzzing import FuzzingServerFactory
from twisted.internet import reactor, threads

# 12 and 13 are compression, which the client never offers.
SPEC = {"url": "ws://127.0.0.1", "outdir": sys.argv[1], "cases": ["*"], "exclude-cases": ["12.*", "13.*"]}


class Server(FuzzingServerFactory):
    def logCase(self, result):
        FuzzingServerFactory.logCase(self, result)
        print("verdict", result["id"], result["behavior"], result["behaviorClose"], sep="\t")


server = Server(SPEC)
# It compares this with the port in each request's Host header.
server.externalPort = reactor.listenTCP(0, server, interface="127.0.0.1").getHost().port
print("Listening on 127.0.0.1:%d" % server.externalPort)
threads.deferToThread(sys.stdin.readline).addBoth(lambda _: reactor.stop())
reactor.run()
server.createReports()
