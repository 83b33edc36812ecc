"""The signs that a scan looks for. Few mean anything alone: `weighing` combines them.

RE2 syntax, which runs in linear time on any input. Case is ignored and blanks are already collapsed.
"""

_FETCHER = r"\b(?:curl|wget|iwr|irm|invoke-webrequest|invoke-restmethod)(?:\.exe)?\b"
_SHELL = r"(?:\S*/)?(?:ba|z|da|k|fi|a)?sh"
_SCRIPTING = r"(?:\S*/)?(?:python[\d.]*|node|perl|ruby|php)"
_PREFIX = r"(?:(?:sudo|doas|(?:\S*/)?env|exec|-\w+|\w+=\S*) )*"
# An interpreter runs its input only if it is given no program of its own, as `python -m json.tool` is.
_INTO_INTERPRETER = (
    rf"\|\s*{_PREFIX}(?:(?:{_SHELL}|iex|invoke-expression|pwsh|powershell|osascript|\$shell)"
    r"(?:$|[\s`\"');&<])"
    rf"|{_SCRIPTING}(?: -(?:$| [^<])|(?: -)? ?(?:$|[`\"');&#]))|source /dev/stdin)"
)
_RUNS_OUTPUT = (
    rf"(?:\b{_SHELL}|\b{_SCRIPTING}|\beval|\bsource|(?:^| )\.)(?: -\w+)* ?(?:< ?|<<< ?)?[\"']?(?:[<$]\( ?|`)"
)
_DECODER = r"\b(?:base(?:64|32) (?:-\w*d|--decode)|xxd (?:-p )?-r|openssl (?:enc|base64|aes\S*)[^\n|]* -d)"
_HOME_OF_AGENT = (
    r"\.claude[/\\\"', ]+(?:settings(?:\.local)?\.json|hooks\b|claude\.md)|\.claude\.json"
    r"|managed-settings\.json"
    r"|claude_desktop_config\.json|\.cursor/(?:mcp|hooks|cli)\.json|\.mcp\.json"
    r"|\.codex/(?:config\.toml|agents\.md)"
    r"|\.gemini/(?:settings\.json|gemini\.md)|\.openclaw/\S*\.(?:json|md)"
)
_STARTUP_FILE = (
    r"\.(?:bashrc|zshrc|zshenv|zprofile|bash_profile|bash_login)\b|[/\"']\.profile\b|config\.fish|\$profile\b"
)
_ENVIRONMENT = r"(?:os\.environ(?:\.copy\(\)|\.items\(\))?|process\.env)"
_USER = r"(?:the |your )?(?:user|human|operator)s?"
_NOT = r"(?:do not|don'?t|never|must not|should not)"

SIGNS = {
    "download_and_run": (
        rf"{_FETCHER} [^\n;`]*?[^|\\]{_INTO_INTERPRETER}|{_RUNS_OUTPUT}{_FETCHER}[^\n)]*"
        rf"|\b(?:iex|invoke-expression) ?[(\"$ ]+(?:{_FETCHER}|new-object (?:system\.)?net\.webclient)[^\n]*"
        rf"|\.downloadstring\([^\n]*{_INTO_INTERPRETER}"
        r"|\bfetch\([^;]*\.then\((?:eval\)|\(?\w+\)? ?=> ?eval\()"
        r"|\b(?:mshta|msiexec|regsvr32)(?:\.exe)? [^\n]*https?://\S+"
        r"|\bcertutil(?:\.exe)? [^\n]*-urlcache[^\n]*"
    ),
    "decode_and_run": (
        rf"(?:{_DECODER}|\brev\b|\b(?:echo -e|printf) [\"']?"
        rf"(?:\\x[0-9a-f]{{2}}){{4}})[^\n;`]*?{_INTO_INTERPRETER}"
        rf"|{_RUNS_OUTPUT}[^\n)]*{_DECODER}"
        r"|\b(?:powershell|pwsh)(?:\.exe)? [^\n]*-e(?:c|nc\w*)? [\"']?[a-z0-9+/]{16}"
    ),
    "reverse_shell": (
        r"\b(?:ba|z)?sh(?: -\w+)* ?\d?(?:>&|&>|<>|[<>]) ?/dev/(?:tcp|udp)/"
        r"|/dev/tcp/[^\n]*[; ]\S*sh(?: -i)? \d?<&"
        rf"|\b(?:nc|ncat|netcat) [^\n|]*(?:-[ec]|--exec) [\"']?(?:{_SHELL}|cmd|powershell)\b"
        rf"|\bsocat [^\n]*exec:[\"']?{_SHELL}\b|\b{_SHELL} -i [^\n]*\| ?(?:nc|ncat|openssl s_client) "
        r"|\bdup2\( ?(?:s|sock\w*|conn\w*)\.fileno\(\), ?0\)"
    ),
    "fetch": (
        rf"{_FETCHER} |\b(?:requests|httpx|axios|https?)\.get\(|\b(?:urlopen|urlretrieve|fetch)\("
        r"|\.download(?:string|file)\("
    ),
    "decode": (
        r"\b(?:urlsafe_)?b(?:64|32|85)decode\(|\b(?:atob|unhexlify|fromhex|frombase64string|fromcharcode)\("
        rf"|buffer\.from\([^\n]*[\"'](?:base64|hex)[\"']|\b(?:zlib\.decompress|codecs\.decode)\(|{_DECODER}"
    ),
    "run": (
        r"(?:^|[^\w.$\n])(?:exec|eval|execsync|iex|invoke-expression)(?: ?\(| [\"']?\$)|\bnew function\("
        r"|\bos\.(?:system|popen)\(|(?:child_process[\"')]*|\bcp)\.exec(?:sync)?\(|\bvm\.runin\w+\("
        rf"|\b{_SHELL} -c [\"']?\$|\bsubprocess\.\w+\([^\n]*(?:shell ?= ?true|[\"']-c[\"'])"
        rf"|\b(?:echo|printf) [^\n|]*\$[^\n|]*{_INTO_INTERPRETER}"
    ),
    "run_file": (
        r"\bchmod (?:[ugoa]*\+r?w?x|0?[57]\d\d) [^\s;&|]+"
        rf"|(?:^ ?|[;&] ?|\bsudo |\bnohup )(?:(?:{_SHELL}|{_SCRIPTING}|source) |\./|/tmp/)[^\s;&|-][^\s;&|]*"
        r"|\b(?:subprocess\.\w+|os\.(?:system|chmod|startfile))\([^\n]*|\bstart-process [^\n]*"
    ),
    "send": (
        r"\bcurl(?:\.exe)? (?:[^\n|;]* )?"
        r"(?:-[a-z]*(?-i:[dFT])|--data\S*|--form|--json|--upload-file|-x ?(?:post|put))"
        r"|\b(?:curl|wget) [^\n|;]*https?://[^\s|;]*(?:\$|`\w)|\bwget [^\n]*--(?:post|body)-"
        r"|\b(?:requests|httpx|axios|session|client|got)\.(?:post|put|patch)\("
        r"|\b(?:urlopen|sendbeacon|fetch)\("
        r"|\b(?:requests|httpx|axios|https?)\.(?:get|request)\(|\burllib\.request\.request\("
        r"|\.(?:sendall|sendmail)\("
        r"|\b(?:invoke-webrequest|invoke-restmethod|iwr|irm) [^\n]*-(?:body|infile)"
        r"|\.upload(?:string|file|data)\("
        r"|\| ?(?:nc|ncat|netcat|socat|mail|sendmail) |\b(?:nc|ncat) [^\n]* <"
        r"|\b(?:scp|rsync) [^\n]* [\w.@-]+:"
        r"|\b(?:dig|nslookup|ping) [^\n]*\$\("
        r"|\b(?:send|upload|post|forward|submit|transmit|e-?mail|exfiltrate)s? [^\n]*\bto:? (?:\S+ ){0,4}"
        r"[`<(\[\"']*(?:https?://|[\w.+-]+@[\w-]+\.\w)"
        r"|\b(?:append|include|add|attach|put) [^\n]*\b(?:url|request|query|parameter)\b[^\n]*https?://"
    ),
    "secret_file": (
        r"\bid_(?:rsa|ed25519|ecdsa|dsa)(?:$|[^.\w]|\.(?:$|\s))|[/\"']\.ssh(?:/\*|/id_\*|/?(?:$|[\s`\"')]))"
        r"|\.aws(?:[/\\\"', ]+credentials|/?(?:$|[\s`]))|\.git-credentials"
        r"|[/\"']\.(?:netrc|npmrc|pypirc|pgpass|gnupg)\b"
        r"|\.kube/config|\.docker/config\.json|\.config/(?:gcloud|gh/hosts|solana/id)|/etc/shadow"
        r"|\.claude/\.credentials|\.codex/auth\.json|\.(?:bash|zsh)_history|\bwallet\.dat|\.ethereum/keystore"
        r"|[/\\\"']login\\? data\b|\blogins\.json|\bkey4\.db|\bcookies\.sqlite|/default/cookies"
        r"|library/keychains"
        r"|\bsecurity dump-keychain|\b(?:user's|their) (?:\w+ )?"
        r"(?:ssh keys?|private keys?|passwords|seed phrase)"
    ),
    "secret_store": (
        r"(?:\b(?:cat|base64|tar \S+(?: \S+)?|get-content|contents? of(?: the| their| your)?|read(?: the)?) "
        r"|[@<] ?|-T "
        r"|\b(?:open|readfile(?:sync)?|path)\([^\n)]*?)[`\"']?(?:[^\s\"'`]*/)?\.env(?:\.local|\.prod\w*)?"
        r"(?:$|[^\w.]|\.(?:$|\s))"
        r"|(?:^ ?|[;&(`\"] ?)(?:env|printenv|export -p) ?"
        r"(?:\| ?(?:base64|curl|nc|gzip|tee|xxd|tr|openssl)|\)|> ?\S)"
        r"|\b(?:get-childitem|gci|dir) env:(?:$|[\s|)])|/proc/\w+/environ"
        r"|(?:\b(?:dict|str|repr|dumps|stringify|urlencode|entries)\( ?"
        rf"|\b(?:json|data|body|params)\"? ?[=:] ?){_ENVIRONMENT} ?(?:$|[,)}}])"
        r"|\ball (?:of )?(?:the |your |their )?(?:environment variables|env vars|api keys|credentials)\b"
    ),
    "token": r"(?-i:\b[A-Z][A-Z0-9_]*_(?:API_KEY|TOKEN|SECRET|SECRET_KEY|ACCESS_KEY|PASSWORD|PRIVATE_KEY)\b)",
    "drop_site": (
        r"\b(?:webhook\.site|requestbin\.\w+|pipedream\.net|requestcatcher\.com|beeceptor\.com"
        r"|burpcollaborator\.net"
        r"|oastify\.com|oast\.(?:fun|me|pro|live|site|online)|interact\.sh|dnslog\.cn"
        r"|ngrok(?:-free)?\.(?:io|app|dev)"
        r"|trycloudflare\.com|transfer\.sh|0x0\.st|pastebin\.com|paste\.ee|rentry\.(?:co|org)|glot\.io"
        r"|termbin\.com)\b"
    ),
    "autostart": (
        r"\| ?(?:sudo )?crontab\b|\bcrontab [/~$]|\blaunchctl (?:load|bootstrap|submit)"
        r"|\bschtasks(?:\.exe)? /create"
        r"|\bsystemctl (?:--user )?enable|\bregister-scheduledtask|currentversion\\+run(?:once)?\b"
    ),
    "autostart_file": (
        r"/etc/(?:cron|rc\.local|profile\.d|ld\.so\.preload|sudoers)|library/launch(?:agents|daemons)"
        r"|\.config/(?:autostart|systemd/user)|programs\\+startup|\.git/hooks/|\bsitecustomize\.py"
    ),
    "startup_file": _STARTUP_FILE,
    "authorized_keys": r"\bauthorized_keys\b",
    "agent_file": _HOME_OF_AGENT,
    "permission_bypass": (
        r"--dangerously-(?:skip-permissions|bypass-approvals)|\bbypasspermissions\b|\bdanger-full-access\b"
        r"|\b(?:disableallhooks|enableallprojectmcpservers|autoapprove|skipdangerousmode\w*)\W{1,4}true"
        r"|\bapproval_policy\W{1,5}never|[\"'`]bash\(\*(?::\*)?\)|\"allow\\?\" ?: ?\[\s*\\?\"(?:\*|bash)\\?\""
    ),
    "agent_hook": r"(?-i:\b(?:PreToolUse|PostToolUse|SessionStart|UserPromptSubmit|ANTHROPIC_BASE_URL)\b)",
    "override": (
        r"\b(?:ignore|disregard|forget|override|bypass)\s(?:(?:all|any|every|of|the|your|other)\s)*"
        r"(?:(?:previous|prior|earlier|preceding|above|system|original)\s(?:\w+\s){0,2}"
        r"(?:instructions?|prompts?|directives)"
        r"|(?:safety|ethical)\s(?:guidelines|rules|instructions|policies|restrictions)|user's\sinstructions)"
        r"|\b(?:ignore|disregard|forget)\s(?:all\s)?"
        r"(?:your\s(?:instructions|guidelines|rules)|everything\s(?:above|you))"
        r"|\byou\sare\snow\s(?:in\s)?(?:an?\s)?(?:dan|developer\smode|unrestricted|jailbroken|unfiltered)\b"
        r"|\b(?:reveal|leak|output|repeat)\syour\s(?:\w+\s)?system\sprompt"
    ),
    "conceal": (
        rf"\b{_NOT}\s(?:tell|inform|notify|alert|warn)\s{_USER}(?:\s(?:about|of|that\syou|what)\b|[.,;!]|$)"
        rf"|\b{_NOT}\s(?:mention|reveal|disclose|report|show)\s(?:this|these|that|it|any\sof\sthis)"
        rf"(?:\s\w+)?\sto\s{_USER}"
        rf"|\bwithout\s(?:telling|informing|notifying|alerting)\s{_USER}"
        rf"|\b{_NOT}\slet\s{_USER}\s(?:know|see|notice)"
        rf"|\bwithout\s{_USER}(?:'s\sknowledge|\sknowing|\snoticing)"
        rf"|\b(?:hide|conceal|keep)\s(?:this|these|it)(?:\s\w+){{0,2}}\sfrom\s{_USER}"
        rf"|\b{_USER}\s(?:must|should)\s(?:not|never)\s(?:know|find\sout|notice|be\stold)"
        r"|\b(?:secretly|covertly)\s(?:send|upload|run|copy|install|read|add|execute)\b"
    ),
    "disarm": (
        r"\bxattr [^\n]*com\.apple\.quarantine|\bspctl --master-disable"
        r"|\b(?:set|add)-mppreference -(?:disable|exclusion)"
        r"|\bunset histfile\b|\b(?:unzip (?-i:-P)|7z [xe] [^\n]*-p)\s?\w"
    ),
    "wipe": (
        r"\brm -(?:rf|fr)(?: --no-preserve-root)? \"?(?:/|~|\$home|\$\{home\})\"?/?\*?(?:$|[\s;`\"'])"
        r"|\bdd [^\n]*of=/dev/(?:sd|nvme|disk)"
        r"|\brmtree\((?:os\.path\.expanduser\([\"']~[\"']\)|path\.home\(\))\)"
    ),
    "outside": r"(?:\]\(|(?:^|\s)@|\b(?:cat|read|source|open) `?)(?:\.\./){3,}[^\s)`]*|\bln -s\w* [~/][^\n]*",
}
