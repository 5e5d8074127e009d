"""A second set of model-labelled queries, in the form of `recall_queries`.

Its author saw the steps that each page cites, and neither a page nor a search.
"""

# ruff: noqa: E501

ANSWERABLE = {
    r"certificate cannot be used": (
        "update_reservation_flights for K7PD2R with certificate_4410275: certificates can't be used for updating a reservation",
        "which payment types are accepted when upgrading the cabin on an existing booking?",
        "Hi, I'm Lena Fischer. I'd like to push my Boston flight back two days and pay whatever extra it costs with the $200 certificate you sent me.",
        "tried to cover the fare difference on a flight change with the customer's travel voucher and it got refused",
    ),
    r"not enough balance in payment method": (
        "Error: insufficient balance in payment method gift_card_2238419",
        "how to pay for a new flight partly by gift card and the rest by Visa",
        "booking bounced because the gift card holds less than the ticket costs",
        "Book Marcus Lee and his wife in economy from SFO to Denver on May 22. He wants it all on his gift card, though he isn't sure how much is left on it.",
    ),
    r"not enough seats": (
        "not enough seats available on HAT204",
        "We're a family of four and want the cheapest economy nonstop from Atlanta to Seattle on the 24th, all on the same plane. Can you book it?",
        "what should I check in the flight search results before moving a group to another departure?",
        "the flight I picked turned out to be full in that cabin and the reservation didn't go through",
    ),
    r"does not add up": (
        "Nadia Petrov wants a one-way MIA to LAX connecting through Dallas. Work out what she owes and book it.",
        "payment amounts don't add up: total is 612, paid 548",
        "I miscalculated the fare for a two-leg trip, so what I charged didn't match the cost and the booking was rejected",
        "how do I compute the amounts to put in payment_methods for book_reservation",
    ),
    r"payment method (\S+ )?not found": (
        "Please bump my trip to business class and charge the Mastercard ending in 6604. My user id is noah_berg_3318.",
        "payment method credit_card_2291 not found (changing flights on reservation ZT48QB)",
        "where do I get the payment_id for a flight change when the customer just says 'use my card on file'?",
        "I guessed the card's id from its last four digits and the airline system doesn't recognise it",
    ),
    r"mise run (fmt|lint)": (
        "finished my edits to the entire CLI but don't know how this repo wants them verified",
        "Add a --json flag to the status command in entireio/cli and make sure everything passes before you hand it back.",
        "what commands do I run for formatting, linting and tests in this Go project before committing?",
        "mise run lint: golangci-lint run ./... reports 2 issues, cmd/entire/cli/status.go is not properly formatted (gofmt)",
    ),
    r"# Run `go list` with `GOCACHE": (
        "how to run go test when the home folder is read-only",
        "go vet: open /Users/daniel/Library/Caches/go-build/3c/3c91e07ab4d2f5-d: operation not permitted",
        "You're in a macOS sandbox that can only write to the workspace and /tmp. Build the Go packages in ~/src/ledgerd and tell me if they compile.",
        "Go tooling dies in the sandbox since it's not allowed to touch its compile cache in my home directory",
    ),
    r"too slow|test:ci": (
        "I've refactored the session package in the entire cli. Run the tests to confirm nothing broke.",
        "should I use test:ci or just the unit tests to check a small change?",
        "user stopped me when I launched the whole test suite, said it takes too long",
        "Tool use rejected for `mise run test:integration`. The user said: skip the integration and CI tests, they're slow",
    ),
    r"Nothing happens": (
        "tried opening a cupboard from across the room and the game didn't react at all",
        "open microwave 1 -> Nothing happens.",
        "how do I look inside a closed drawer or safe in the household text game?",
        "You are in the middle of a kitchen. You see a cabinet 1, a countertop 1, a fridge 1 and a sinkbasin 1. Your task is to: put a chilled tomato on the countertop.",
    ),
    r"not found or available": (
        "couldn't swap the product in the order because the version the customer picked is out of stock",
        "how to choose a valid replacement variant when changing an item's size or colour",
        "modify_pending_order_items: item 7720418863 not found or unavailable",
        "Priya Nair wants the headphones in her pending order changed to the blue wireless ones, or black if there's no blue.",
    ),
    r"non-delivered order cannot be exchanged": (
        "exchange was refused since the package hasn't reached the customer yet",
        "which tool swaps an item on an order that's still pending?",
        "I ordered hiking boots this morning and realised I picked size 8. Can I exchange them for a 10 before they ship?",
        "Error: order #W5183906 is not delivered and cannot be exchanged",
    ),
    r"order not found": (
        "Hello, this is Tom Alvarez, zip 60614. Could you check what's going on with order 6620914?",
        "what format do retail order ids need to be in for a lookup?",
        "get_order_details #4471830 returns order not found",
        "looked up the purchase with the digits the customer read out and the store says there's no such order",
    ),
    r"original payment method": (
        "can a shopper choose where the refund goes when returning delivered items?",
        "I'd like to send back the espresso machine. I paid with my Visa but please put the money in my PayPal.",
        "Error: refund method must be the original payment method or a gift card (paypal_3302156, order #W7048221)",
        "return got rejected when I sent the refund to a different card from the one they bought with",
    ),
    r"user not found": (
        "other ways to identify a retail customer who doesn't remember their email",
        "can't authenticate the shopper, the email address they gave matches no account",
        "Hi, I need to cancel an order. I think I signed up with carlos.m77@example.com but it might've been my old address. I'm Carlos Mendes in 94110.",
        "find_user_id_by_email hannah.okafor882@example.com: no user found",
    ),
    r"require_escalated": (
        "the sandbox won't let me fetch a Go dependency, looks like there's no network from inside it",
        "fatal: cannot lock ref 'refs/heads/fix/retry-backoff': unable to create '/Users/mia/code/relay/.git/refs/heads/fix/retry-backoff.lock': Operation not permitted",
        "Bump github.com/spf13/cobra to the latest release on a new branch. Your commands run in the workspace sandbox, ask for approval if you need it.",
        "how do I create a git branch from exec_command when .git is write-protected by the sandbox?",
    ),
    r"no matches found": (
        "how to pass query parameters in a gh api URL on macOS",
        "Use gh api to pull all the review comments on PR 872 of northwind/gateway, 50 per page, and summarise the newest ones.",
        "shell treated the question mark in my GitHub API path as a wildcard and never ran the command",
        "zsh: no matches found: repos/acme/billing/issues?state=open",
    ),
}

UNANSWERABLE = (
    "bash: syntax error near unexpected token `fi'",
    "what's the difference between Redis RDB snapshots and AOF persistence?",
    "java.lang.NoClassDefFoundError: org/slf4j/LoggerFactory",
    "center a div vertically with CSS grid",
    "RuntimeError: CUDA out of memory. Tried to allocate 1.50 GiB",
    "go build fails with import cycle not allowed between internal/store and internal/api",
    "TS2322: Type 'string | undefined' is not assignable to type 'string'",
    "I've moved house, please update the default shipping address on my store account",
    "how many free checked bags does a silver member get in business class",
    "React useEffect fires twice on mount in development",
    "Import our existing S3 buckets into Terraform state without recreating them",
    "how to write a generic Go function constrained to ordered types",
    "make zsh share command history between terminal tabs",
    "error[E0502]: cannot borrow `items` as mutable because it is also borrowed as immutable",
    "SSL: CERTIFICATE_VERIFY_FAILED unable to get local issuer certificate",
    "Error: invalid reason when calling cancel_pending_order with 'found it cheaper'",
    "convert a 4K MOV to a small mp4 with ffmpeg",
    "how to pivot a pandas dataframe from long to wide with duplicate keys",
    "is a basic economy ticket refundable if cancelled for health reasons with travel insurance",
    "git push rejected, non-fast-forward, tip of my branch is behind the remote",
    "Customer wants to correct the spelling of a passenger's surname and date of birth on her reservation",
    "ERROR: deadlock detected, process 4112 waits for ShareLock on transaction 88213",
    "which object counts as a knife for slicing bread in ALFWorld",
    "how much compensation can a gold member get for a delayed flight?",
    "Kubernetes pod keeps restarting with OOMKilled, exit code 137",
    "household game: how do I examine the alarm clock under the desk lamp once I'm holding it?",
    "Kafka consumer group rebalances constantly and lag keeps growing",
    "Set up nginx as a reverse proxy for a websocket service and keep idle connections alive for ten minutes.",
    "panic: assignment to entry in nil map",
    "LaTeX figure floats to the end of the chapter instead of staying where I put it",
    "squash my last five commits into one and keep the first message",
    "shopper asks how long the warranty on the electric kettle lasts",
)
