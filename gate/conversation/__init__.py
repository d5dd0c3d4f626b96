"""Playing scenarios to a live agent, or matching them with stored sessions."""
