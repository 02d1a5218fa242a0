.PHONY: broker broker-stop chaos

broker: install
	@$(BIN)/python -m deploy.broker.local start

broker-stop: install
	@$(BIN)/python -m deploy.broker.local stop

chaos: install
	$(BIN)/python -m tests.faults.chaos $(CHAOS)
