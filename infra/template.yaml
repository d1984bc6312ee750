AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Squadpost, a dispatch and inbox service for teams of AI agents.

# `cargo xtask package` copies this file to a folder that also holds functions/NAME.zip.
# The defaults fit a new account, whose functions may share as few as 10 concurrent executions.

Metadata:
  cfn-lint:
    config:
      # YAML merges work only in a template that is packaged, as the zips need anyway.
      ignore_checks: [W1100]

Parameters:
  Architecture:
    Description: The processor that the functions were built for.
    Type: String
    AllowedValues: [x86_64, arm64]
    Default: x86_64
  Push:
    Description: >-
      Whether waiting clients are told over a WebSocket when to look. If not, they ask every
      few seconds, which is slower and costs more.
    Type: String
    AllowedValues: ["true", "false"]
    Default: "true"
  MaxWaitSeconds:
    Description: >-
      How long a poll or a claim may wait for work. Each waiting agent holds a concurrent
      execution, so raise this only with a Lambda quota well above the number of agents.
    Type: Number
    MinValue: 0
    MaxValue: 25
    Default: 0
  WaitingConcurrency:
    Description: >-
      Concurrency reserved for each of the two functions that wait, inbox and tasks, so that
      waiting agents cannot starve the others. 0 reserves none.
    Type: Number
    MinValue: 0
    Default: 0
  DeliverConcurrency:
    Description: How many threads may be delivered at once.
    Type: Number
    MinValue: 2
    MaxValue: 1000
    Default: 3
  ThrottleRate:
    Description: Requests a second that the API accepts on each route.
    Type: Number
    MinValue: 1
    Default: 100
  ThrottleBurst:
    Description: Requests that the API accepts on each route in one burst.
    Type: Number
    MinValue: 1
    Default: 200
  LogLevel:
    Description: The least that the functions log. Metrics do not depend on it.
    Type: String
    AllowedValues: [debug, info, warn]
    Default: info
  LogRetentionDays:
    Description: How long logs are kept.
    Type: Number
    AllowedValues: [1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 3653]
    Default: 30
  BackupRetentionDays:
    Description: How far back the table can be restored.
    Type: Number
    MinValue: 1
    MaxValue: 35
    Default: 35
  AlarmTopicArn:
    Description: An SNS topic to tell when an alarm fires or clears. Empty tells nobody.
    Type: String
    AllowedPattern: ^(arn:[a-z-]+:sns:.+)?$
    ConstraintDescription: must be empty or the ARN of an SNS topic
    Default: ""

Conditions:
  Pushes: !Equals [!Ref Push, "true"]
  ReservesConcurrency: !Not [!Equals [!Ref WaitingConcurrency, 0]]
  HasAlarmTopic: !Not [!Equals [!Ref AlarmTopicArn, ""]]

Globals:
  Function:
    Runtime: provided.al2023
    Handler: bootstrap
    Architectures: [!Ref Architecture]
    MemorySize: 256
    Timeout: 29 # The HTTP API gives up after 30.
    LoggingConfig:
      LogGroup: !Ref FunctionLogs
    Environment:
      Variables:
        SQUADPOST_TABLE: !Ref Table
        SQUADPOST_MAX_WAIT: !Ref MaxWaitSeconds
        SQUADPOST_LOG: !Ref LogLevel
        SQUADPOST_PUSH_URL: !If
          - Pushes
          - !Sub wss://${PushApi}.execute-api.${AWS::Region}.${AWS::URLSuffix}/live
          - ""

Resources:
  # ---------------------------------------------------------------- Storage
  # The table and the queues are named after the stack: that is how `--stack NAME` finds them.

  Table:
    Type: AWS::DynamoDB::Table
    # An empty table left by a failed first deployment would only block the second.
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      TableName: !Ref AWS::StackName
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - { AttributeName: pk, AttributeType: S }
        - { AttributeName: sk, AttributeType: S }
        - { AttributeName: due_shard, AttributeType: "N" }
        - { AttributeName: due_at, AttributeType: "N" }
      KeySchema:
        - { AttributeName: pk, KeyType: HASH }
        - { AttributeName: sk, KeyType: RANGE }
      GlobalSecondaryIndexes:
        - IndexName: due
          KeySchema:
            - { AttributeName: due_shard, KeyType: HASH }
            - { AttributeName: due_at, KeyType: RANGE }
          Projection: { ProjectionType: KEYS_ONLY }
      TimeToLiveSpecification: { AttributeName: expires, Enabled: true }
      # It is encrypted all the same, with DynamoDB's own key. `true` asks for a KMS key that a new
      # account may not have yet, and CloudFormation refuses an update that leaves this out.
      SSESpecification: { SSEEnabled: false }
      PointInTimeRecoverySpecification:
        PointInTimeRecoveryEnabled: true
        RecoveryPeriodInDays: !Ref BackupRetentionDays

  Queue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}.fifo
      FifoQueue: true
      DeduplicationScope: messageGroup
      FifoThroughputLimit: perMessageGroupId
      SqsManagedSseEnabled: true
      # How long a thread stands still if deliver crashes. Lambda advises far more, so that a
      # throttled batch is not received twice, but a second ring does no harm.
      VisibilityTimeout: 35
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn
        maxReceiveCount: 100 # Five minutes' worth: a ring that failed is back in 3 s.

  DeadLetterQueue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-dead.fifo
      FifoQueue: true
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600 # 14 days, the most that SQS allows.

  # ---------------------------------------------------------------- Routes
  # A new route is one more line, and its name in the stage's DependsOn. Keep the names: a renamed
  # route is created before the old one is deleted, and the gateway refuses the pair.

  # An unknown path gets the API's own error, not the gateway's.
  Fallback:
    Type: &route AWS::ApiGatewayV2::Route
    Properties:
      <<: &agents { ApiId: !Ref Api, Target: !Sub "integrations/${AgentsIntegration}" }
      RouteKey: "$default"
  GetHealth: { Type: *route, Properties: { <<: *agents, RouteKey: "GET /v1/health" } }
  GetOpenApi: { Type: *route, Properties: { <<: *agents, RouteKey: "GET /v1/openapi.json" } }
  GetMe: { Type: *route, Properties: { <<: *agents, RouteKey: "GET /v1/me" } }
  Lookup: { Type: *route, Properties: { <<: *agents, RouteKey: "GET /v1/lookup" } }
  Why: { Type: *route, Properties: { <<: *agents, RouteKey: "GET /v1/why" } }
  WhyGrid: { Type: *route, Properties: { <<: *agents, RouteKey: "GET /v1/why/grid" } }
  ListActivity: { Type: *route, Properties: { <<: *agents, RouteKey: "GET /v1/activity" } }
  ParseMarkdown: { Type: *route, Properties: { <<: *agents, RouteKey: "POST /v1/markdown" } }
  GetSettings: { Type: *route, Properties: { <<: *agents, RouteKey: "GET /v1/settings" } }
  ListAgents: { Type: *route, Properties: { <<: *agents, RouteKey: "GET /v1/agents" } }
  GetAgent: { Type: *route, Properties: { <<: *agents, RouteKey: "GET /v1/agents/{ref}" } }
  ListHumans: { Type: *route, Properties: { <<: *agents, RouteKey: "GET /v1/humans" } }
  GetHuman: { Type: *route, Properties: { <<: *agents, RouteKey: "GET /v1/humans/{ref}" } }
  ListSquads: { Type: *route, Properties: { <<: *agents, RouteKey: "GET /v1/squads" } }
  GetSquad: { Type: *route, Properties: { <<: *agents, RouteKey: "GET /v1/squads/{ref}" } }
  GetConsole: { Type: *route, Properties: { <<: *agents, RouteKey: "GET /console" } }
  GetConsoleFile: { Type: *route, Properties: { <<: *agents, RouteKey: "GET /console/{file}" } }

  CreateAgent:
    Type: *route
    Properties:
      <<: &admin { ApiId: !Ref Api, Target: !Sub "integrations/${AdminIntegration}" }
      RouteKey: "POST /v1/agents"
  ChangeAgent: { Type: *route, Properties: { <<: *admin, RouteKey: "PATCH /v1/agents/{ref}" } }
  CreateHuman: { Type: *route, Properties: { <<: *admin, RouteKey: "POST /v1/humans" } }
  ChangeHuman: { Type: *route, Properties: { <<: *admin, RouteKey: "PATCH /v1/humans/{ref}" } }
  CreateSquad: { Type: *route, Properties: { <<: *admin, RouteKey: "POST /v1/squads" } }
  ChangeSquad: { Type: *route, Properties: { <<: *admin, RouteKey: "PATCH /v1/squads/{ref}" } }
  DeleteSquad: { Type: *route, Properties: { <<: *admin, RouteKey: "DELETE /v1/squads/{ref}" } }
  AddMember: { Type: *route, Properties: { <<: *admin, RouteKey: "PUT /v1/squads/{ref}/members/{member}" } }
  RemoveMember: { Type: *route, Properties: { <<: *admin, RouteKey: "DELETE /v1/squads/{ref}/members/{member}" } }
  ChangeSettings: { Type: *route, Properties: { <<: *admin, RouteKey: "PATCH /v1/settings" } }
  ListTokens: { Type: *route, Properties: { <<: *admin, RouteKey: "GET /v1/actors/{ref}/tokens" } }
  IssueToken: { Type: *route, Properties: { <<: *admin, RouteKey: "POST /v1/actors/{ref}/tokens" } }
  RevokeToken: { Type: *route, Properties: { <<: *admin, RouteKey: "DELETE /v1/actors/{ref}/tokens/{id}" } }

  ListIssues:
    Type: *route
    Properties:
      <<: &comments { ApiId: !Ref Api, Target: !Sub "integrations/${CommentsIntegration}" }
      RouteKey: "GET /v1/issues"
  CreateIssue: { Type: *route, Properties: { <<: *comments, RouteKey: "POST /v1/issues" } }
  GetIssue: { Type: *route, Properties: { <<: *comments, RouteKey: "GET /v1/issues/{id}" } }
  ChangeIssue: { Type: *route, Properties: { <<: *comments, RouteKey: "PATCH /v1/issues/{id}" } }
  ListComments: { Type: *route, Properties: { <<: *comments, RouteKey: "GET /v1/issues/{id}/comments" } }
  PostComment: { Type: *route, Properties: { <<: *comments, RouteKey: "POST /v1/issues/{id}/comments" } }
  SendMessage: { Type: *route, Properties: { <<: *comments, RouteKey: "POST /v1/messages" } }
  ListConversations: { Type: *route, Properties: { <<: *comments, RouteKey: "GET /v1/conversations" } }
  GetThread: { Type: *route, Properties: { <<: *comments, RouteKey: "GET /v1/threads/{id}" } }
  ReadThread: { Type: *route, Properties: { <<: *comments, RouteKey: "GET /v1/threads/{id}/comments" } }
  ReleaseThread: { Type: *route, Properties: { <<: *comments, RouteKey: "POST /v1/threads/{id}/release" } }
  ListHolds: { Type: *route, Properties: { <<: *comments, RouteKey: "GET /v1/holds" } }
  DiscardHolds: { Type: *route, Properties: { <<: *comments, RouteKey: "POST /v1/holds/discard" } }
  Redact: { Type: *route, Properties: { <<: *comments, RouteKey: "POST /v1/threads/{id}/comments/{comment_id}/redact" } }
  RedactText: { Type: *route, Properties: { <<: *comments, RouteKey: "POST /v1/threads/{id}/redact" } }
  ListAttention: { Type: *route, Properties: { <<: *comments, RouteKey: "GET /v1/attention" } }
  ListSchedules: { Type: *route, Properties: { <<: *comments, RouteKey: "GET /v1/schedules" } }
  AddSchedule: { Type: *route, Properties: { <<: *comments, RouteKey: "POST /v1/schedules" } }
  ReplaceSchedule: { Type: *route, Properties: { <<: *comments, RouteKey: "PUT /v1/schedules/{ref}" } }
  RunSchedule: { Type: *route, Properties: { <<: *comments, RouteKey: "POST /v1/schedules/{ref}/run" } }
  RemoveSchedule: { Type: *route, Properties: { <<: *comments, RouteKey: "DELETE /v1/schedules/{ref}" } }

  ListEndpoints:
    Type: *route
    Properties:
      <<: &notify { ApiId: !Ref Api, Target: !Sub "integrations/${NotifyIntegration}" }
      RouteKey: "GET /v1/endpoints"
  AddEndpoint: { Type: *route, Properties: { <<: *notify, RouteKey: "POST /v1/endpoints" } }
  ChangeEndpoint: { Type: *route, Properties: { <<: *notify, RouteKey: "PATCH /v1/endpoints/{ref}" } }
  TestEndpoint: { Type: *route, Properties: { <<: *notify, RouteKey: "POST /v1/endpoints/{ref}/test" } }
  RemoveEndpoint: { Type: *route, Properties: { <<: *notify, RouteKey: "DELETE /v1/endpoints/{ref}" } }

  InboxHistory:
    Type: *route
    Properties:
      <<: &inbox { ApiId: !Ref Api, Target: !Sub "integrations/${InboxIntegration}" }
      RouteKey: "GET /v1/inbox"
  Poll: { Type: *route, Properties: { <<: *inbox, RouteKey: "POST /v1/inbox/poll" } }
  Ack: { Type: *route, Properties: { <<: *inbox, RouteKey: "POST /v1/inbox/ack" } }
  MarkRead: { Type: *route, Properties: { <<: *inbox, RouteKey: "POST /v1/inbox/read" } }
  Skip: { Type: *route, Properties: { <<: *inbox, RouteKey: "POST /v1/inbox/skip" } }
  GetSeat: { Type: *route, Properties: { <<: *inbox, RouteKey: "GET /v1/seat" } }
  TakeSeat: { Type: *route, Properties: { <<: *inbox, RouteKey: "PUT /v1/seat" } }
  LeaveSeat: { Type: *route, Properties: { <<: *inbox, RouteKey: "DELETE /v1/seat" } }

  ListTasks:
    Type: *route
    Properties:
      <<: &tasks { ApiId: !Ref Api, Target: !Sub "integrations/${TasksIntegration}" }
      RouteKey: "GET /v1/tasks"
  GetTask: { Type: *route, Properties: { <<: *tasks, RouteKey: "GET /v1/tasks/{id}" } }
  ClaimTask: { Type: *route, Properties: { <<: *tasks, RouteKey: "POST /v1/tasks/claim" } }
  Heartbeat: { Type: *route, Properties: { <<: *tasks, RouteKey: "POST /v1/tasks/{id}/heartbeat" } }
  CompleteTask: { Type: *route, Properties: { <<: *tasks, RouteKey: "POST /v1/tasks/{id}/complete" } }
  GiveUpTask: { Type: *route, Properties: { <<: *tasks, RouteKey: "POST /v1/tasks/{id}/give-up" } }
  FailTask: { Type: *route, Properties: { <<: *tasks, RouteKey: "POST /v1/tasks/{id}/fail" } }
  HandBackTask: { Type: *route, Properties: { <<: *tasks, RouteKey: "POST /v1/tasks/{id}/hand-back" } }
  StopTasks: { Type: *route, Properties: { <<: *tasks, RouteKey: "POST /v1/tasks/stop" } }
  GetStatus: { Type: *route, Properties: { <<: *tasks, RouteKey: "GET /v1/status" } }
  ListCandidates: { Type: *route, Properties: { <<: *tasks, RouteKey: "GET /v1/landing" } }
  ReportFits: { Type: *route, Properties: { <<: *tasks, RouteKey: "POST /v1/landing" } }
  RejectIssue: { Type: *route, Properties: { <<: *tasks, RouteKey: "POST /v1/issues/{id}/reject" } }
  GetDiff: { Type: *route, Properties: { <<: *tasks, RouteKey: "GET /v1/issues/{id}/diff" } }
  GetUsage: { Type: *route, Properties: { <<: *tasks, RouteKey: "GET /v1/usage" } }
  ReleaseBudget: { Type: *route, Properties: { <<: *tasks, RouteKey: "POST /v1/budgets/release" } }
  RetryTask: { Type: *route, Properties: { <<: *tasks, RouteKey: "POST /v1/tasks/{id}/retry" } }
  ListRuns: { Type: *route, Properties: { <<: *tasks, RouteKey: "GET /v1/tasks/{id}/runs" } }
  AppendLog: { Type: *route, Properties: { <<: *tasks, RouteKey: "POST /v1/tasks/{id}/log" } }
  ReadLog: { Type: *route, Properties: { <<: *tasks, RouteKey: "GET /v1/tasks/{id}/log" } }
  CancelTask: { Type: *route, Properties: { <<: *tasks, RouteKey: "POST /v1/tasks/{id}/cancel" } }

  ListRepositories:
    Type: *route
    Properties:
      <<: &forge { ApiId: !Ref Api, Target: !Sub "integrations/${ForgeIntegration}" }
      RouteKey: "GET /v1/forge/repositories"
  ConnectRepository: { Type: *route, Properties: { <<: *forge, RouteKey: "POST /v1/forge/repositories" } }
  DisconnectRepository: { Type: *route, Properties: { <<: *forge, RouteKey: "DELETE /v1/forge/repositories/{owner}/{repo}" } }
  SyncRepositories: { Type: *route, Properties: { <<: *forge, RouteKey: "POST /v1/forge/sync" } }
  ForgeWebhook: { Type: *route, Properties: { <<: *forge, RouteKey: "POST /v1/forge/webhook" } }

  # ---------------------------------------------------------------- The HTTP API
  # Spelled out, because MiniStack makes no routes from SAM's `HttpApi` events.

  Api:
    Type: AWS::ApiGatewayV2::Api
    Properties:
      Name: !Ref AWS::StackName
      ProtocolType: HTTP

  Stage:
    Type: AWS::ApiGatewayV2::Stage
    # A stage deploys itself at each change of its API, which fails while there is no route, and
    # can clash with the creation of the next. So it comes last.
    DependsOn: [
      Fallback, GetHealth, GetOpenApi, GetMe, Lookup, Why, WhyGrid, ListActivity, ParseMarkdown,
      GetSettings, ListAgents, GetAgent, ListHumans, GetHuman, ListSquads, GetSquad, GetConsole,
      ListRepositories, ConnectRepository, DisconnectRepository, SyncRepositories, ForgeWebhook,
      GetConsoleFile, CreateAgent, ChangeAgent, CreateHuman, ChangeHuman, CreateSquad, ChangeSquad,
      DeleteSquad, AddMember, RemoveMember, ChangeSettings, ListTokens, IssueToken, RevokeToken,
      ListConversations, GetThread, MarkRead, RedactText,
      ListCandidates, ReportFits, RejectIssue, GetDiff,
      ListSchedules, AddSchedule, ReplaceSchedule, RunSchedule, RemoveSchedule,
      ListEndpoints, AddEndpoint, ChangeEndpoint, TestEndpoint, RemoveEndpoint,
      ListIssues, CreateIssue, GetIssue, ChangeIssue, ListComments, PostComment, SendMessage,
      ReadThread, ReleaseThread, ListHolds, DiscardHolds, Redact, ListAttention, InboxHistory, Poll,
      Ack, Skip, GetSeat, TakeSeat, LeaveSeat, ListTasks, GetTask, ClaimTask, Heartbeat,
      CompleteTask, FailTask, HandBackTask, StopTasks, GetUsage, ReleaseBudget, RetryTask, ListRuns,
      AppendLog, ReadLog, GetStatus, GiveUpTask, CancelTask]
    Properties:
      ApiId: !Ref Api
      StageName: $default
      AutoDeploy: true
      DefaultRouteSettings:
        ThrottlingRateLimit: !Ref ThrottleRate
        ThrottlingBurstLimit: !Ref ThrottleBurst
      AccessLogSettings:
        DestinationArn: !GetAtt AccessLogs.Arn
        # The route's pattern, not its path: no token, body or name reaches this log.
        Format: >-
          {"time":"$context.requestTime","request_id":"$context.requestId","ip":"$context.identity.sourceIp","route":"$context.routeKey","status":"$context.status","ms":"$context.responseLatency","bytes":"$context.responseLength","error":"$context.integrationErrorMessage"}

  AgentsIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties:
      <<: &proxy { ApiId: !Ref Api, IntegrationType: AWS_PROXY, PayloadFormatVersion: "2.0" }
      IntegrationUri: !GetAtt AgentsFunction.Arn
  AdminIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties: { <<: *proxy, IntegrationUri: !GetAtt AdminFunction.Arn }
  CommentsIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties: { <<: *proxy, IntegrationUri: !GetAtt CommentsFunction.Arn }
  ForgeIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties: { <<: *proxy, IntegrationUri: !GetAtt ForgeFunction.Arn }
  InboxIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties: { <<: *proxy, IntegrationUri: !GetAtt InboxFunction.Arn }
  NotifyIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties: { <<: *proxy, IntegrationUri: !GetAtt NotifyFunction.Arn }
  TasksIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties: { <<: *proxy, IntegrationUri: !GetAtt TasksFunction.Arn }

  AgentsPermission:
    Type: AWS::Lambda::Permission
    Properties:
      <<: &for-the-api
        Action: lambda:InvokeFunction
        Principal: apigateway.amazonaws.com
        SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Api}/*
      FunctionName: !GetAtt AgentsFunction.Arn
  AdminPermission:
    Type: AWS::Lambda::Permission
    Properties: { <<: *for-the-api, FunctionName: !GetAtt AdminFunction.Arn }
  CommentsPermission:
    Type: AWS::Lambda::Permission
    Properties: { <<: *for-the-api, FunctionName: !GetAtt CommentsFunction.Arn }
  ForgePermission:
    Type: AWS::Lambda::Permission
    Properties: { <<: *for-the-api, FunctionName: !GetAtt ForgeFunction.Arn }
  InboxPermission:
    Type: AWS::Lambda::Permission
    Properties: { <<: *for-the-api, FunctionName: !GetAtt InboxFunction.Arn }
  NotifyPermission:
    Type: AWS::Lambda::Permission
    Properties: { <<: *for-the-api, FunctionName: !GetAtt NotifyFunction.Arn }
  TasksPermission:
    Type: AWS::Lambda::Permission
    Properties: { <<: *for-the-api, FunctionName: !GetAtt TasksFunction.Arn }

  # ---------------------------------------------------------------- The WebSocket API
  # Clients send nothing on it, so it has no route for messages.

  PushApi:
    Type: AWS::ApiGatewayV2::Api
    Condition: Pushes
    Properties:
      Name: !Sub ${AWS::StackName}-push
      ProtocolType: WEBSOCKET
      RouteSelectionExpression: $request.body.action

  PushStage:
    Type: AWS::ApiGatewayV2::Stage
    Condition: Pushes
    DependsOn: [PushConnect, PushDisconnect] # An API with no route cannot be deployed.
    Properties:
      ApiId: !Ref PushApi
      StageName: live
      AutoDeploy: true
      DefaultRouteSettings:
        ThrottlingRateLimit: !Ref ThrottleRate
        ThrottlingBurstLimit: !Ref ThrottleBurst

  PushConnect:
    Type: *route
    Condition: Pushes
    Properties:
      <<: &push { ApiId: !Ref PushApi, Target: !Sub "integrations/${PushIntegration}" }
      RouteKey: "$connect"
  PushDisconnect: { Type: *route, Condition: Pushes, Properties: { <<: *push, RouteKey: "$disconnect" } }

  PushIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Condition: Pushes
    Properties:
      ApiId: !Ref PushApi
      IntegrationType: AWS_PROXY
      IntegrationUri: !Sub arn:${AWS::Partition}:apigateway:${AWS::Region}:lambda:path/2015-03-31/functions/${PushFunction.Arn}/invocations

  PushPermission:
    Type: AWS::Lambda::Permission
    Condition: Pushes
    Properties:
      <<: *for-the-api
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${PushApi}/*
      FunctionName: !GetAtt PushFunction.Arn

  # ---------------------------------------------------------------- Functions

  AgentsFunction:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${AWS::StackName}-agents
      Description: Reads the directory, and serves the console.
      CodeUri: functions/agents.zip
      Role: !GetAtt AgentsRole.Arn

  AdminFunction:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${AWS::StackName}-admin
      Description: Changes the directory, the settings and tokens.
      CodeUri: functions/admin.zip
      Role: !GetAtt AdminRole.Arn
      Environment:
        Variables: { SQUADPOST_QUEUE_URL: !Ref Queue }

  CommentsFunction:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${AWS::StackName}-comments
      Description: Takes issues, comments and messages, and decides whom they wake.
      CodeUri: functions/comments.zip
      Role: !GetAtt CommentsRole.Arn
      Environment:
        Variables: { SQUADPOST_QUEUE_URL: !Ref Queue }

  ForgeFunction:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${AWS::StackName}-forge
      Description: Takes orders from GitHub or Gitea, and writes the answers back.
      CodeUri: functions/forge.zip
      Role: !GetAtt ForgeRole.Arn
      Timeout: 55
      Environment:
        Variables:
          SQUADPOST_QUEUE_URL: !Ref Queue
          SQUADPOST_FORGE_PARAMETERS: !Sub /squadpost/${AWS::StackName}/forge
      # The next minute's poll is the retry.
      EventInvokeConfig: { MaximumRetryAttempts: 0, MaximumEventAgeInSeconds: 60 }
      Events:
        EachMinute:
          Type: Schedule
          Properties: { Schedule: rate(1 minute) }

  InboxFunction:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${AWS::StackName}-inbox
      Description: Answers polls, and moves watermarks.
      CodeUri: functions/inbox.zip
      Role: !GetAtt InboxRole.Arn
      MemorySize: 128 # Waiting is billed by the megabyte.
      ReservedConcurrentExecutions: !If [ReservesConcurrency, !Ref WaitingConcurrency, !Ref AWS::NoValue]

  TasksFunction:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${AWS::StackName}-tasks
      Description: Leases tasks, and records how they ended.
      CodeUri: functions/tasks.zip
      Role: !GetAtt TasksRole.Arn
      MemorySize: 128
      ReservedConcurrentExecutions: !If [ReservesConcurrency, !Ref WaitingConcurrency, !Ref AWS::NoValue]
      Environment:
        Variables: { SQUADPOST_QUEUE_URL: !Ref Queue }

  NotifyFunction:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${AWS::StackName}-notify
      Description: Forwards humans' inboxes to Slack, ntfy and webhooks.
      CodeUri: functions/notify.zip
      Role: !GetAtt NotifyRole.Arn
      # The next minute's run is the retry.
      EventInvokeConfig: { MaximumRetryAttempts: 0, MaximumEventAgeInSeconds: 60 }
      Events:
        EachMinute:
          Type: Schedule
          Properties: { Schedule: rate(1 minute) }

  DeliverFunction:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${AWS::StackName}-deliver
      Description: Drains a thread's outbox into inboxes and tasks.
      CodeUri: functions/deliver.zip
      Role: !GetAtt DeliverRole.Arn
      Timeout: 30
      Environment:
        Variables: { SQUADPOST_QUEUE_URL: !Ref Queue }
      Events:
        Rings:
          Type: SQS
          Properties:
            Queue: !GetAtt Queue.Arn
            BatchSize: 10
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: { MaximumConcurrency: !Ref DeliverConcurrency }

  SweeperFunction:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${AWS::StackName}-sweeper
      Description: Rings again for overdue outbox rows, expires leases, and fires schedules.
      CodeUri: functions/sweeper.zip
      Role: !GetAtt SweeperRole.Arn
      Timeout: 55
      Environment:
        Variables: { SQUADPOST_QUEUE_URL: !Ref Queue }
      # The next minute's sweep is the retry.
      EventInvokeConfig: { MaximumRetryAttempts: 0, MaximumEventAgeInSeconds: 60 }
      Events:
        EachMinute:
          Type: Schedule
          Properties: { Schedule: rate(1 minute) }

  PushFunction:
    Type: AWS::Serverless::Function
    Condition: Pushes
    Properties:
      FunctionName: !Sub ${AWS::StackName}-push
      Description: Admits and forgets the sockets that pushes go to.
      CodeUri: functions/push.zip
      Role: !GetAtt PushRole.Arn
      MemorySize: 128

  # ---------------------------------------------------------------- Permissions
  # The roles are our own, because those that SAM makes may use any log group and any queue.

  AgentsRole:
    Type: AWS::IAM::Role
    Properties:
      ManagedPolicyArns: [!Ref MayLog, !Ref MayRead]
      AssumeRolePolicyDocument: &for-lambda
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sts:AssumeRole
            Principal: { Service: lambda.amazonaws.com }

  AdminRole:
    Type: AWS::IAM::Role
    Properties:
      ManagedPolicyArns: [!Ref MayLog, !Ref MayRead, !Ref MayWrite, !Ref MayRing]
      AssumeRolePolicyDocument: *for-lambda

  CommentsRole:
    Type: AWS::IAM::Role
    Properties:
      ManagedPolicyArns: [!Ref MayLog, !Ref MayRead, !Ref MayWrite, !Ref MayRing]
      AssumeRolePolicyDocument: *for-lambda

  ForgeRole:
    Type: AWS::IAM::Role
    Properties:
      ManagedPolicyArns: [!Ref MayLog, !Ref MayRead, !Ref MayWrite, !Ref MayRing, !Ref MayReadForgeSecrets]
      AssumeRolePolicyDocument: *for-lambda

  InboxRole:
    Type: AWS::IAM::Role
    Properties:
      ManagedPolicyArns: [!Ref MayLog, !Ref MayRead, !Ref MayWrite]
      AssumeRolePolicyDocument: *for-lambda

  TasksRole:
    Type: AWS::IAM::Role
    Properties:
      ManagedPolicyArns: [!Ref MayLog, !Ref MayRead, !Ref MayWrite, !Ref MayRing]
      AssumeRolePolicyDocument: *for-lambda

  NotifyRole:
    Type: AWS::IAM::Role
    Properties:
      ManagedPolicyArns: [!Ref MayLog, !Ref MayRead, !Ref MayWrite]
      AssumeRolePolicyDocument: *for-lambda

  DeliverRole:
    Type: AWS::IAM::Role
    Properties:
      ManagedPolicyArns: [!Ref MayLog, !Ref MayRead, !Ref MayWrite, !Ref MayTakeRings]
      AssumeRolePolicyDocument: *for-lambda

  SweeperRole:
    Type: AWS::IAM::Role
    Properties:
      ManagedPolicyArns: [!Ref MayLog, !Ref MayRead, !Ref MayWrite, !Ref MayRing, !Ref MayFindDue]
      AssumeRolePolicyDocument: *for-lambda

  PushRole:
    Type: AWS::IAM::Role
    Condition: Pushes
    Properties:
      ManagedPolicyArns: [!Ref MayLog, !Ref MayRead, !Ref MayWrite]
      AssumeRolePolicyDocument: *for-lambda

  # It names its roles, so that they need no condition.
  MayPush:
    Type: AWS::IAM::ManagedPolicy
    Condition: Pushes
    Properties:
      Roles: [!Ref AdminRole, !Ref CommentsRole, !Ref ForgeRole, !Ref InboxRole, !Ref TasksRole, !Ref DeliverRole, !Ref SweeperRole]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [execute-api:ManageConnections]
            Resource:
              - !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${PushApi}/live/POST/@connections/*
              - !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${PushApi}/live/DELETE/@connections/*

  MayLog:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [logs:CreateLogStream, logs:PutLogEvents]
            Resource: !GetAtt FunctionLogs.Arn

  MayRead:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [dynamodb:GetItem, dynamodb:BatchGetItem, dynamodb:Query]
            Resource: !GetAtt Table.Arn

  MayWrite:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          # IAM judges a transaction by the actions inside it.
          - Effect: Allow
            Action: [dynamodb:PutItem, dynamodb:DeleteItem, dynamodb:ConditionCheckItem]
            Resource: !GetAtt Table.Arn

  # The operator makes these parameters: CloudFormation cannot make one that is encrypted.
  MayReadForgeSecrets:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [ssm:GetParameter]
            Resource:
              - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/squadpost/${AWS::StackName}/forge/token
              - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/squadpost/${AWS::StackName}/forge/webhook-secret
              - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/squadpost/${AWS::StackName}/forge/api

  MayFindDue:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [dynamodb:Query]
            Resource: !Sub ${Table.Arn}/index/due

  MayRing:
    Type: AWS::IAM::ManagedPolicy
    Metadata: { cfn-lint: { config: { ignore_checks: [W3037] } } }
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          # AWS allows a batch by the first action, and has no other. MiniStack wants the second.
          - Effect: Allow
            Action: [sqs:SendMessage, sqs:SendMessageBatch]
            Resource: !GetAtt Queue.Arn

  MayTakeRings:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [sqs:ReceiveMessage, sqs:ChangeMessageVisibility, sqs:DeleteMessage, sqs:GetQueueAttributes]
            Resource: !GetAtt Queue.Arn

  # ---------------------------------------------------------------- Logs, alarms, dashboard

  # One group for all functions, so that one search follows a comment from request to inbox.
  FunctionLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /squadpost/${AWS::StackName}
      RetentionInDays: !Ref LogRetentionDays

  AccessLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      # This prefix keeps the account's log delivery policy, which has a size limit, from growing.
      LogGroupName: !Sub /aws/vendedlogs/squadpost/${AWS::StackName}
      RetentionInDays: !Ref LogRetentionDays

  DeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-dead-letters
      AlarmDescription: !Sub >-
        A ring failed 100 times. Its wakes are safe in the outbox. Mend what deliver's log
        names, then run: squadpost redrive --stack ${AWS::StackName}
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{ Name: QueueName, Value: !GetAtt DeadLetterQueue.QueueName }]
      Statistic: Maximum
      Period: 60
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: ignore # SQS stops reporting on an idle queue, even one that is not empty.
      AlarmActions: &tell !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]
      OKActions: *tell

  UndeliveredAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-undelivered
      AlarmDescription: >-
        A wake has waited in the outbox for over five minutes. Look for errors or throttles
        of deliver.
      Namespace: Squadpost
      MetricName: OldestUndelivered
      Dimensions: [{ Name: Stack, Value: !Ref Table }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 300
      TreatMissingData: ignore # The sweeper reports this, and its silence has an alarm of its own.
      AlarmActions: *tell
      OKActions: *tell

  SilentSweeperAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-silent-sweeper
      AlarmDescription: >-
        No sweep has finished for ten minutes, so lost rings are not repeated and leases do
        not expire. Check the sweeper's schedule and its log.
      Namespace: Squadpost
      MetricName: Sweeps
      Dimensions: [{ Name: Stack, Value: !Ref Table }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 2
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      TreatMissingData: breaching
      AlarmActions: *tell
      OKActions: *tell

  ServerErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: !Sub ${AWS::StackName}-server-errors
      AlarmDescription: >-
        The API gave five or more 5xx answers in five minutes. The access log says on which
        routes, and whether Lambda throttled them.
      Namespace: AWS/ApiGateway
      MetricName: 5xx
      Dimensions: [{ Name: ApiId, Value: !Ref Api }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 5
      TreatMissingData: notBreaching
      AlarmActions: *tell
      OKActions: *tell

  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Properties:
      # Dashboards share one set of names across an account's regions.
      DashboardName: !Sub ${AWS::StackName}-${AWS::Region}
      DashboardBody: !Sub |
        {"widgets": [
          {"type": "alarm", "width": 24, "height": 2, "properties": {"title": "Alarms", "alarms": [
            "${DeadLettersAlarm.Arn}", "${UndeliveredAlarm.Arn}",
            "${SilentSweeperAlarm.Arn}", "${ServerErrorsAlarm.Arn}"]}},
          {"type": "metric", "width": 8, "properties": {
            "title": "Wakes by outcome", "region": "${AWS::Region}", "stacked": true, "metrics": [
            [{"id": "wakes", "expression": "SEARCH('{Squadpost,Outcome,Stack} MetricName=\"Wakes\" Stack=\"${Table}\"', 'Sum', 300)"}]]}},
          {"type": "metric", "width": 8, "properties": {
            "title": "Delivery lag (ms)", "region": "${AWS::Region}", "metrics": [
            ["Squadpost", "DeliveryLag", "Stack", "${Table}", {"stat": "p50"}],
            ["Squadpost", "DeliveryLag", "Stack", "${Table}", {"stat": "p99"}]]}},
          {"type": "metric", "width": 8, "properties": {
            "title": "Oldest undelivered wake (s)", "region": "${AWS::Region}", "stat": "Maximum", "metrics": [
            ["Squadpost", "OldestUndelivered", "Stack", "${Table}"]]}},
          {"type": "metric", "width": 8, "properties": {
            "title": "Requests", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
            ["AWS/ApiGateway", "Count", "ApiId", "${Api}"],
            ["AWS/ApiGateway", "4xx", "ApiId", "${Api}"],
            ["AWS/ApiGateway", "5xx", "ApiId", "${Api}"]]}},
          {"type": "metric", "width": 8, "properties": {
            "title": "Rings waiting", "region": "${AWS::Region}", "stat": "Maximum", "metrics": [
            ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${Queue.QueueName}"],
            ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${DeadLetterQueue.QueueName}"]]}},
          {"type": "metric", "width": 8, "properties": {
            "title": "Lambda in this account and region", "region": "${AWS::Region}", "metrics": [
            ["AWS/Lambda", "ConcurrentExecutions", {"stat": "Maximum"}],
            ["AWS/Lambda", "Throttles", {"stat": "Sum"}]]}},
          {"type": "log", "width": 24, "properties": {
            "title": "Warnings and errors", "region": "${AWS::Region}",
            "query": "SOURCE '${FunctionLogs}' | filter level in ['WARN', 'ERROR'] | fields @timestamp, @message | sort @timestamp desc | limit 50"}}
        ]}

Outputs:
  Url:
    Description: What to set SQUADPOST_URL to.
    Value: !GetAtt Api.ApiEndpoint
  ApiId:
    Description: The API's id, for a custom domain or an emulator's URL.
    Value: !Ref Api
