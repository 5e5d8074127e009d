"""Model-labelled queries for the wiki that is compiled from the public runs.

They were written from the runs' situations, before any page was seen and before any tuning. A label is
a pattern that the right page's file must match, so it outlives a change of refs or of wording.

Tune only on the first, third, fifth and so on of each list. The rest are held out, so keep the order.
"""

# ruff: noqa: E501

# For each label: the failure as someone would retell it, then tasks that are about to meet it.
ANSWERABLE = {
    r"certificate cannot be used": (
        "the system rejects a travel certificate as payment when I change the booking",
        "Customer wants to move her Friday flight to Sunday and cover the fare difference with her certificate.",
        "can a certificate pay for a cabin upgrade on an existing reservation?",
    ),
    r"not available on date": (
        "rebooking failed since flight HAT911 isn't available for that date",
        "Change just the return leg of this trip; the outbound flight has already flown on an earlier date.",
        "Error: flight HAT402 not available on date 2024-06-02",
    ),
    r"gift card balance is not enough": (
        "gift card has too little balance for the upgrade",
        "He'd like business class on both flights, charged to the gift card that has $35 left on it.",
        "update_reservation_flights says insufficient gift card funds",
    ),
    r"not found or available": (
        "swap refused, the replacement item is out of stock or unknown",
        "Please switch the keyboard in my pending order for the backlit variant, if that item is available.",
        "Error: new item 5550012345 not found or available",
    ),
    r"non-delivered order cannot be exchanged": (
        "exchange rejected because the order has not been delivered yet",
        "The customer wants to exchange a jacket for a larger size, but the order is still pending.",
        "can I do a second exchange on an order that is no longer in delivered status?",
    ),
    r"not enough balance in payment method": (
        "booking declined: the chosen payment method has an insufficient balance",
        "Book a one way ticket to Chicago and put all of it on my gift card, whatever its balance.",
    ),
    r"not enough seats": (
        "too few seats left on the flight for all the passengers",
        "Move the three of us to the morning flight in economy, assuming it still has seats.",
        "Error: not enough seats on flight HAT017",
    ),
    r"order not found": (
        "looking up the order number that the customer gave finds nothing",
        "get_order_details can't find the order, maybe the id is wrong",
    ),
    r"does not add up": (
        "the amounts I paid don't sum to the total price of the booking",
        "Book a round trip for two with insurance and three bags, splitting the payment between two cards.",
        "book_reservation complains that the total is 1210 while I paid 980",
    ),
    r"payment method (\S+ )?not found": (
        "the airline tool does not know the payment id that I passed",
        "Error: payment method credit_card_1122334 not found",
        "Update my flights and charge my Visa, I don't remember which payment method id it has.",
    ),
    r"original payment method": (
        "refund to a different credit card was rejected",
        "I'm returning the headphones and want the money on my PayPal, not the card that I paid with originally.",
        "which payment methods may receive the refund for a return?",
    ),
    r"user not found": (
        "can't find the customer's account by name and zip code",
        "no user matches the email address that the caller gave",
        "Authenticate this caller. She is not sure which zip or email is on her user account.",
    ),
    r"different from the old item": (
        "modification rejected because the new item id equals the old one",
        "Modify two items in the order and keep the other items the same, listing all their ids.",
    ),
    r"has not been read yet": (
        "the edit tool refuses to write a file that I haven't read",
        "Write failed and tells me to read the file first",
        "do I need to read a file before editing it?",
    ),
    r"no matches found": (
        "zsh aborts the command when a glob matches nothing",
        "zsh: no matches found: build/*.log",
        "gh api with a question mark in the URL dies in zsh with no matches",
    ),
    r"no upstream|set-upstream": (
        "git push refuses because my new branch has no upstream",
        "Push this freshly created feature branch to origin and open a pull request.",
        "fatal: The current branch fix-login has no upstream branch.",
    ),
    r"require_escalated|\.lock'?: Operation not permitted": (
        "git can't create a ref lock file in the sandbox, operation not permitted",
        "Create a new branch with git checkout -b for this work, from inside the sandbox.",
        "how do I get permission to write under .git in the sandbox?",
    ),
    r"GOCACHE|Caches/go-build": (
        "go build is not permitted to open its cache directory",
        "open /Users/kim/Library/Caches/go-build/3f/3f99e1-d: operation not permitted",
        "how to run go list when the build cache is not writable",
    ),
    r"too slow|test:ci": (
        "should I run the integration tests or only the unit tests?",
        "Finish the refactoring, then run the whole CI test suite to be safe.",
        "the user was annoyed by slow tests",
    ),
    r"mise run (fmt|lint)": (
        "how do I lint this repository?",
        "which command formats the code before a commit? is it mise?",
        "gofmt check fails in the lint task",
    ),
    r"no such host": ("go get can't resolve the module proxy host",),
    r"cancel_reservation": (
        "The passenger insists on cancelling a basic economy reservation and getting a full refund.",
        "is it ok to cancel a reservation booked last week with no insurance?",
    ),
    r"update_reservation_baggages": ("Add two checked bags to my reservation, baggage fees on my card.",),
    r"non-delivered order cannot be returned": (
        "the return was refused, order status isn't delivered",
        "She already exchanged boots from this order and now also wants to return the backpack in it.",
    ),
    r"non-pending order cannot be cancelled": (
        "cancellation fails on an order that was already processed and is not pending",
        "Cancel my order please, I bought it by mistake. It shipped yesterday.",
    ),
    r"non-pending order cannot be modified": (
        "unable to modify the address, order is not pending any more",
        "Change an item in the order and after that also modify the shipping address of the same order.",
        "modify_pending_order_address refused right after the items were changed",
    ),
    r"number of items to be exchanged should match": (
        "item_ids and new_item_ids have different lengths and the call failed",
        "Remove one item from my pending order without replacing it with a new item.",
        "mismatch in the number of old and new items",
    ),
    r"exactly one payment": (
        "cannot change how a pending order is paid, it already has more than one payment",
        "modify_pending_order_payment failed after an earlier change to the order",
    ),
    r"String to replace not found": (
        "Edit can't locate the old string that I want replaced",
        "the text to replace is not in the file any more",
    ),
    r"replace_all|matches of the string": (
        "Edit says that my string occurs several times in the file",
        "Found 4 matches of the string to replace, but replace_all is false.",
    ),
    r"exceeds maximum allowed tokens|offset and limit": (
        "file is too large to read, too many tokens",
        "Read the whole 3 MB lint log file and list the content of each problem.",
    ),
    r"File does not exist": (
        "Read failed, there is no such file at the path I guessed",
        "<tool_use_error>File does not exist. Did you mean config.yaml?</tool_use_error>",
    ),
    r"apply_patch verification failed|Failed to find expected lines": (
        "my patch doesn't apply, the expected lines aren't there",
        "apply_patch verification failed: Failed to find expected lines in /src/app/main.rs:",
    ),
    r"api\.github\.com": (
        "gh cannot connect to GitHub from the sandbox",
        "gh pr list tells me to check my internet connection",
    ),
    r"CI: unbound variable": ("the lint script dies on an unset CI variable",),
    r"no go files to analyze": ("golangci-lint claims that there are no go files and suggests go mod tidy",),
    r"switch case": ("does the user prefer a switch over chained if else?",),
    r"fmt first": ("Resolve the conflict and continue the rebase. Anything to run first, like fmt?",),
    r"HOMEBREW_TAP_GITHUB_TOKEN": ("may I use a personal token to publish to the homebrew tap?",),
    r"send_certificate": (
        "My flight was delayed for hours and I want a certificate as compensation.",
        "when should I send a compensation certificate?",
    ),
    r"transfer_to_human_agents": ("should I transfer this caller to a human agent?",),
    r"(?s)\bclean\b.*sinkbasin|sinkbasin.*\bclean\b": (
        "put a clean mug on the shelf",
        "wash a plate so it is clean, then put it away",
    ),
    r"(?s)\bheat\b.*microwave|microwave.*\bheat\b": ("heat a potato and put it on the table",),
    r"(?s)\bcool\b.*fridge|fridge.*\bcool\b": ("cool some lettuce and put it on the counter",),
    r"desklamp": ("look at the book under the desklamp",),
}

# Nothing in those runs answers these. The first half is near their subjects on purpose.
UNANSWERABLE = (
    "Can I bring my dog in the cabin on an international flight?",
    "Customer asks for a vegetarian meal and a wheelchair at the gate.",
    "how many frequent flyer miles does a trip to Tokyo earn",
    "The passenger lost her passport at the airport lounge.",
    "Error: seat map service timed out after 30 seconds",
    "Do you offer gift wrapping or engraving for this order?",
    "Customer wants a VAT invoice addressed to his company.",
    "the discount coupon SPRING20 has expired",
    "How long is the manufacturer's warranty on the espresso machine?",
    "Error: shipping label could not be printed",
    "git bisect keeps landing on a merge commit",
    "how do I sign commits with a GPG key?",
    "fatal: refusing to merge unrelated histories",
    "git submodule update hangs behind the corporate proxy",
    "goroutine leak found by pprof in the websocket handler",
    "fatal error: concurrent map writes",
    "Cross-compile the binary for Windows on ARM with cgo enabled.",
    "how to set up zsh tab completion with oh-my-zsh themes",
    "bash: fork: retry: Resource temporarily unavailable",
    "Write a unit test for the date parser that covers leap years.",
    "Rename the variable and update the README to match.",
    "the file has Windows line endings and a byte order mark",
    "eslint reports unused imports in the React components",
    "should I use tabs or spaces in the Makefile?",
    "Error: ENOSPC: no space left on device, write",
    "water the plants on the balcony and feed the cat",
    "Kubernetes pod is stuck in CrashLoopBackOff after the rollout",
    "psycopg2.errors.DeadlockDetected: deadlock detected",
    "Set up Terraform remote state in an S3 bucket with locking.",
    "CUDA out of memory when fine-tuning with batch size 64",
    "TypeError: Cannot read properties of undefined (reading 'map')",
    "error[E0502]: cannot borrow `items` as mutable because it is also borrowed as immutable",
    "How do I centre a div with CSS grid?",
    "Renew the TLS certificate of the nginx server with certbot.",
    "java.lang.OutOfMemoryError: Metaspace in the Gradle daemon",
    "Summarise this quarter's revenue by region in a pivot table.",
    "Translate the onboarding emails into Portuguese.",
    "Kafka consumer lag keeps growing after a rebalance",
    "npm ERR! ERESOLVE unable to resolve dependency tree",
    "Design a schema for a multi-tenant calendar, with recurring events and time zones. Keep it simple.",
    "Xcode code signing fails with a missing provisioning profile",
    "What's a good recipe for sourdough bread?",
    "Redis evicts keys although maxmemory is not reached",
    "Add dark mode to the settings screen. It should follow the system theme, and the choice must persist.",
    "CORS preflight request blocked by the browser",
    "ssh: Host key verification failed.",
    "Plot the training loss with matplotlib on a log scale.",
    "thanks, that looks good. go ahead",
    "Why is the Airflow scheduler skipping my nightly DAG?",
    "ImportError: libGL.so.1: cannot open shared object file",
)
